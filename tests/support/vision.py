"""torchvision's models, which are plain Python, on any build of PyTorch."""

import importlib
import sys
import types


def models():
    # This module needs the compiled detection operators, which load only beside their own build.
    name = "torchvision._meta_registrations"
    sys.modules.setdefault(name, types.ModuleType(name))
    return importlib.import_module("torchvision.models")
