"""Writes a few small files of each format, for the fuzzer to start from."""

import io
import struct
import tarfile
from pathlib import Path


def wav(tag: int, bits: int, riff: bytes = b"RIFF", before: bytes = b"", extra: bytes = b"") -> bytes:
    fmt = struct.pack("<HHIIHH", tag, 2, 8000, 2000 * bits, bits // 4, bits) + extra
    size = 0xFFFFFFFF if before else 48
    body = b"WAVE" + before + b"fmt " + struct.pack("<I", len(fmt)) + fmt + b"data" + struct.pack("<I", size)
    return riff + struct.pack("<I", len(body) + 48) + body + bytes(range(48))


def npy(descr: str, fortran: bool, shape: tuple[int, ...]) -> bytes:
    header = repr({"descr": descr, "fortran_order": fortran, "shape": shape}).encode()
    return b"\x93NUMPY\x01\0" + struct.pack("<H", len(header)) + header + bytes(range(96))


def archive(metadata: bytes) -> bytes:
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=tarfile.USTAR_FORMAT) as tar:
        for name, content in (("a.sigmf-meta", metadata), ("a.sigmf-data", bytes(64))):
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return out.getvalue()[:3072]


METADATA = b"""{"global": {"core:datatype": "ci16_le", "core:sample_rate": 1e6, "core:num_channels": 2,
"core:trailing_bytes": 4}, "captures": [{"core:sample_start": 0, "core:frequency": 1e9, "core:header_bytes": 4,
"core:global_index": 0}, {"core:sample_start": 4, "core:global_index": 4}]}"""
TABLES = [
    'Model,"X 1"\nTime,A,B,\n(ms),(V),(V),\n0,1.5,2,\n1,-2e3,,\n2,NaN,4,\n3,1,1,\n,,\nEnd',
    "Nr;Zeit (µs);Wert\r\n1;0,5;1.234,5\r\n2;1,0;−7\r\n3;1,5;2,25\r\n",
    "# date time v\n01/02/2024 11:59:59.5 PM 1\n02/02/2024 00:00:00.0 2\n02/02/2024 00:00:00.5 1\n",
    "when\tv\n2024-02-29T23:59:59+01:00\t1\n2024-03-01T00:00:00+01:00\t5\n3-Mar-24 1:02\t4\n",
    "X,CH1,Start,Increment\nSequence,Volt,0,1e-5\n" + "".join(f"{row},{row % 3}\n" for row in range(70)),
    "Time (10 ms),a,time2,b,note\nraw,raw,ms,V,\n0,,0,,\n1,5m,2,0x1F,\n2,1.5,4,(2),x\n3,7m,6,3,4\n",
    "a,time a (mm:ss),b,time b\n1,59:58,2,23:58\n4,59:59,1,23:59\n2,0:00,5,0:00\n",
    "Delta_X\t0.5\n***End_of_Header***\n0\t1\n0.5\t0.0\n0.25\t1.5\n",
    "1,5\n0,05\n2,5\n",
]
# Sixteen 16-bit samples, of two channels.
FLAC = bytes.fromhex(
    "664c6143800000221000100000002400002401f402f0000000101d925b0585129ec47b2197efabb23a44fff86418000f"
    "6c1800000126022c02f500d871850a62aa1af2c500000001c00fffc05c5c"
)
SEEDS = {
    "wav": [
        *(wav(tag, bits) for tag, bits in ((1, 8), (1, 16), (1, 24), (1, 48), (3, 32), (6, 8), (7, 8))),
        wav(1, 16, b"RF64", b"ds64" + struct.pack("<IQQQI", 28, 120, 48, 12, 0)),
        wav(0xFFFE, 32, extra=struct.pack("<HHII12x", 22, 32, 3, 3)),
    ],
    "npy": [npy("<f4", False, (24,)), npy(">i8", True, (4, 3)), npy("<c8", False, (6, 2)), npy("|u1", True, (2, 3, 4))],
    "csv": [*(table.encode() for table in TABLES), TABLES[1].encode("utf-16")],
    "flac": [FLAC, b"ID3\4\0\0\0\0\0\2ab" + FLAC],
    "sigmf": [METADATA, METADATA + b" ", archive(METADATA)],
}

for target, seeds in SEEDS.items():
    folder = Path(__file__).parent / "corpus" / target
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / f"seed-{number}").write_bytes(seed)
