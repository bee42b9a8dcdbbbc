"""The script that `stridelens serve` hands to Streamlit, which runs it outside any package."""

from .main import main

main()
