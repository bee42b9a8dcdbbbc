"""Why two results differ. A cause counts only if it reproduces the whole of the other tensor."""
