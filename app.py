# A worker process imports this file too, under another name.
if __name__ == "__main__":
    from stridelens.viz.ui.main import main

    main()
