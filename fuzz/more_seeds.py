"""Writes the seeds that are made from other files into FOLDER/READER. run.sh calls this."""

import struct
import sys
from collections.abc import Iterator
from pathlib import Path

import cases

FUZZ = Path(__file__).parent
WEIGHTS = struct.pack("<6q16f", 0, 1, 2, 3, -1, 2, *range(16))  # of the models in seeds/


def seeds() -> Iterator[tuple[str, bytes]]:
    for reader, pattern in ("text", "*.tx"), ("json", "*.json"):
        for example in sorted(FUZZ.parent.glob(f"examples/{pattern}")):
            yield reader, example.read_bytes()
    for reader in "text", "json", "mapping":
        for seed in sorted(FUZZ.glob(f"seeds/{reader}/*")):
            for encoding in "utf-8", "utf-16-le", "utf-16-be":
                text = "\ufeff" + seed.read_text().replace("\n", "\r\n")
                yield reader, text.encode(encoding)
    # The OpenVINO fuzzer takes a model's weights after a NUL.
    for model in sorted(FUZZ.glob("seeds/openvino/*")):
        yield "openvino", model.read_bytes() + b"\0" + WEIGHTS
    for case in cases.CASE.finditer(cases.PATH.read_text()):
        xml, weights, _ = cases.model(case)
        yield "openvino", xml + b"\0" + weights


if __name__ == "__main__":
    for number, (reader, data) in enumerate(seeds()):
        path = Path(sys.argv[1], reader, f"seed-{number}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
