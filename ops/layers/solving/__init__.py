"""Questions asked in reverse: which whole numbers give the output that is wanted."""
