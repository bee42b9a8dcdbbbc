"""One layer as a value: reading it, running it, wording it and changing it."""
