"""The script that `stridelens serve` hands to Streamlit, which runs it outside any package.

It cannot stand in ui/: Streamlit would take the pages/ folder beside it for its own.
"""

from stridelens.viz.ui.main import main
from stridelens.viz.ui.runtime import tuning

tuning.spare_loaded_code()
main()
