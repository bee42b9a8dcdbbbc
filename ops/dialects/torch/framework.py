"""What PyTorch's operators share."""

from stridelens.ops.compute.formats import is_integer
from stridelens.ops.compute.reductions.maximum import Max
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators.request import Framework, Request

RANKS = (1, 2, 3)


def _snippet(request: Request, plan: Plan) -> str:
    call = request.call

    def tensor(shape: tuple[int, ...]) -> str:
        dtype = "" if plan.dtype == "float32" else f".to(torch.{plan.dtype})"
        maker = f"randint(0, 10, {shape})" if is_integer(plan.dtype) else f"randn({shape})"
        return f"torch.{maker}{dtype}"

    lines = [f"x = {tensor(plan.input_shape)}"]
    expression = str(call)
    if call.operator.functional:
        if plan.filters:
            lines.append(f"w = {tensor(plan.filters.weight_shape)}")
        if plan.filters and plan.filters.bias:
            lines.append(f"b = {tensor((plan.out_channels,))}")
    else:
        module = call.text(without=["output_size"])
        lines.append(f"layer = {module}")
        if plan.filters and plan.dtype != "float32":
            lines.append("for p in layer.requires_grad_(False).parameters():")
            lines.append(f"    p.data = p.data.to(torch.{plan.dtype})")
        expression = "layer" + (expression.removeprefix(module) or "(x)")
    with_indices = isinstance(plan.reduction, Max) and plan.reduction.indices
    lines.append(f"{'y, indices' if with_indices else 'y'} = {expression}")
    lines.append(f"print(y.shape)  # torch.Size({list(plan.output_shape)})")
    imports = (
        "import torch.nn.functional as F" if call.operator.functional else "from torch import nn"
    )
    return "\n".join(["import torch", imports, "", *lines])


TORCH = Framework(
    "PyTorch",
    _snippet,
    value_error="RuntimeError",
    shape_error="RuntimeError",
    permute="x.permute{order}",
)
