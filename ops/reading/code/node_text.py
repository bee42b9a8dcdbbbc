"""ONNX nodes as ONNX's and PyTorch's tools print them, rewritten as calls, one to a line."""

import re
from collections.abc import Iterable
from functools import lru_cache

_WORD = r'[\w.:/%"-]++'
# Protobuf's text format: print(node).
_OP_TYPE = re.compile(r'op_type: *"(\w+)"')
_FIELD = re.compile(r'\b(\w+) *+(?:(\{)|: *+("[^"\n]*+"|[\w.+-]++|\[[^\[\]\n]*+\]))|(\})')
# onnx.printer, then helper.printable_graph and torch.onnx's verbose output.
_LINES = re.compile(
    rf"^[ \t]*+(?P<name>\[[^\]\n]*+\] )?(?P<outputs>{_WORD}(?:, *{_WORD})*+)"
    r"(?: : \w++\([^()\n]*+\))? = "
    r"(?:onnx::)?(?P<type>[A-Z]\w++) ?(?:(?P<opens>[<\[])(?P<attributes>[^\n]*?)[>\]])? ?"
    r"\((?P<inputs>[^()\n]*+)\)",
    re.MULTILINE,
)
_ATTRIBUTE = re.compile(r"\b(\w++)(?:: *\w++)? *= *(\[[^\[\]]*+\]|\"[^\"]*+\"|'[^']*+'|[\w.+-]++)")
_LISTS, _SCALARS = ("ints", "floats"), ("i", "f", "s")


def _call(op_type: str, inputs: int, outputs: int, attributes: Iterable[tuple[str, str]]) -> str:
    written = [f"{name}={value}" for name, value in attributes if name != "onnx_name"]
    if op_type.startswith("Conv") and inputs > 2:
        written.append("bias=b")
    if op_type == "MaxPool" and outputs == 2:
        written.append("return_indices=1")
    return f"onnx.{op_type}({', '.join(written)})"


def _from_protobuf(text: str) -> str:
    """A block's own fields are gathered until it closes."""
    calls: list[str] = []
    blocks: list[dict[str, list[str]]] = [{}]
    for name, opens, value, closes in [*_FIELD.findall(text), ("", "", "", "}")]:
        if opens:
            blocks.append({})
        elif not closes:
            blocks[-1].setdefault(name, []).append(value)
        elif "op_type" in (block := blocks.pop() if len(blocks) > 1 else blocks[0]):
            attributes = (each.split("=", 1) for each in block.get("attribute", ()))
            counts = (len(block.get(key, ())) for key in ("input", "output"))
            op_type = re.sub(r"\W", "", block.pop("op_type")[0])
            calls.append(
                _call(op_type, next(counts), next(counts), ((n, v) for n, v in attributes))
            )
        elif written := _attribute(block):
            blocks[-1].setdefault("attribute", []).append(written)
    return "\n".join(calls)


def _attribute(block: dict[str, list[str]]) -> str:
    name = re.sub(r"\W", "", "".join(block.get("name", ())[:1]))
    for field in _LISTS if name else ():
        if field in block:
            return f"{name}=[{', '.join(each.strip('[]') for each in block[field])}]"
    return next((f"{name}={block[field][0]}" for field in _SCALARS if name and field in block), "")


@lru_cache(maxsize=4)  # a model is read again for each size
def as_calls(text: str) -> str:
    """Empty unless the text is nodes in one of these forms."""
    if _OP_TYPE.search(text):
        return _from_protobuf(text)
    nodes = list(_LINES.finditer(text))
    if not any("%" in node["outputs"] or node["name"] or node["opens"] == "<" for node in nodes):
        return ""
    return "\n".join(
        _call(
            node["type"],
            len(node["inputs"].split(",")),
            len(node["outputs"].split(",")),
            _ATTRIBUTE.findall(node["attributes"] or ""),
        )
        for node in nodes
    )
