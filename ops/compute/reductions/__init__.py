"""One module for each reduction: its kernel, its plain arithmetic and its words."""
