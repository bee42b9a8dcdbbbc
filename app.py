from stridelens.viz.ui.main import main

main()
