"""A live torch.nn.Module. The files that import torch are imported only once one is given."""
