"""A live torch.nn.Module. Nothing imports this folder unless it was given one."""
