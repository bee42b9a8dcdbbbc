"""Python source that runs in a real framework: the Code tab's snippets, and ports."""
