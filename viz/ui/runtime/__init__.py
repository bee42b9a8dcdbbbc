"""All that leans on Streamlit's internals or on how it reruns a script."""
