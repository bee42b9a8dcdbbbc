"""The script that `stridelens serve` hands to Streamlit, which runs it outside any package."""

from stridelens.viz.ui.main import main

main()
