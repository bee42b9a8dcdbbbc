"""All that depends on how Streamlit reruns a script, or on the markup of its page."""
