"""An ONNX model. Nothing imports this folder unless it was given one."""
