"""Reading what people type, paste and upload. Nothing here is ever executed."""
