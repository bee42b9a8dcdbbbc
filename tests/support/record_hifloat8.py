"""Record HiFloat8's values, and its casts around every tie, from the en-dtypes package."""

import json
from pathlib import Path

import numpy as np
from en_dtypes import hifloat8

values = np.arange(256, dtype=np.uint8).view(hifloat8).astype(np.float32)
ladder = np.append(np.unique(np.abs(values[np.isfinite(values)])), np.float32(49152))
ties = (ladder[:-1] + ladder[1:]) / 2
probes = np.concatenate(
    [np.nextafter(ties, np.float32(0)), ties, -ties, [np.inf, -np.inf, np.nan]], dtype=np.float32
)
casts = zip(probes.tolist(), probes.astype(hifloat8).view(np.uint8).tolist(), strict=True)
recording = json.dumps({"values": values.tolist(), "casts": list(casts)}, separators=(",", ":"))
(Path(__file__).parent.parent / "recordings" / "hifloat8.json").write_text(recording + "\n")
