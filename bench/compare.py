"""Checks the workloads' answers, times them in turns with PyTorch and JAX, and prints the ratios."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

PEERS = [sys.executable, str(Path(__file__).resolve().with_name("workloads.py"))]
FASTEST, EAGER = ("torch", "compile", "jax"), ("torch",)
TITLES = {
    "cotan": "cotan",
    "compiled": "ct_compile",
    "torch": "PyTorch",
    "compile": "torch.compile",
    "jax": "JAX",
}

# The speed-up wanted, and the peers that it is measured against.
TARGETS = {
    "tiny": (1.5, FASTEST),
    "mlp": (1.3, FASTEST),
    "cnn": (1.5, FASTEST),
    "gpt": (2.0, FASTEST),
    "lstm": (1.3, FASTEST),
    "gmm": (1.5, FASTEST),
    "ode": (40.0, EAGER),
    "chain": (1.3, EAGER),
    "bmm": (1.3, FASTEST),
}
COMPILED_TARGETS = {
    "tiny": 2.2,
    "mlp": 1.6,
    "cnn": 2.0,
    "gpt": 2.5,
    "lstm": 1.5,
    "gmm": 3.0,
    "ode": 1.7,
    "chain": 3.0,
    "bmm": 2.0,
}
COMPILED_MEAN_TARGET, RESIZED_MEAN_TARGET, GPU_COMPILED_MEAN_TARGET = 2.0, 1.7, 1.5
# Every size halved, doubled and made odd.
RESIZED = """
    tiny-32-32 tiny-128-128 tiny-67-61
    mlp-64-392-128-64-5 mlp-256-1568-512-256-20 mlp-131-787-251-127-11
    cnn-32-14-8-16 cnn-128-56-32-64 cnn-61-29-17-31
    gpt-8-32-64-2-2 gpt-32-128-256-8-8 gpt-15-61-129-3-3
    lstm-16-32-64 lstm-64-128-256 lstm-31-67-127
    gmm-500-12-10 gmm-2000-50-40 gmm-997-23-21
    ode-500 ode-2000 ode-997
    chain-2097152 chain-8388608 chain-4194301
    bmm-8-4-32-16 bmm-32-16-128-64 bmm-15-7-67-31
"""
RELU_TARGET = (1.5, EAGER)
RELU_SIZES = [
    "relu-37-101-77-53-7",
    "relu-200-333-517-129-11",
    "relu-1-784-256-128-10",
    "relu-1-2000-3000-2000-10",
    "relu-4096-64-64-64-10",
    "relu-4096-784-256-128-10",
    "relu-32-2048-2048-2048-10",
    "relu-512-2048-2048-2048-10",
]


OTHER_TARGET = (1.3, EAGER)
OTHER_SIZES = [
    "cnn-32-32-64-128",
    "cnn-50-37-24-40-5",
    "cnn-16-96-32-64-7-2",
    "gpt-4-512-256-2-8",
    "gpt-13-37-96-3-3",
    "lstm-20-35-650",
    "lstm-7-200-50",
    "infer-cnn-1",
    "infer-cnn-1-224-64-128",
    "infer-gpt-1",
    "infer-gpt-1-256-768-2-12",
    "infer-lstm-1",
    "infer-lstm-1-100-512",
]
# On a GPU, each workload is to match PyTorch eager, and their geometric mean to double it.
GPU_TARGET, GPU_MEAN_TARGET = (1.0, EAGER), 2.0


def target(name: str, device: str) -> tuple[float, tuple[str, ...]]:
    return (
        TARGETS.get(name, RELU_TARGET if name.startswith("relu") else OTHER_TARGET)
        if device == "cpu"
        else GPU_TARGET
    )


def contenders(name: str, device: str) -> tuple[str, ...]:
    if name in TARGETS or name in RESIZED.split():
        return tuple(TITLES)
    return ("cotan", "compiled", *(target(name, device)[1] if device == "cpu" else ("torch", "jax")))


def run(command: list[str]) -> dict[str, float]:
    finished = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if finished.returncode:
        sys.exit(f"{' '.join(command)} failed")
    return {name: float(time) for name, time in map(str.split, finished.stdout.splitlines())}


def check_answers(program: list[str], names: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*PEERS, "export", *names], cwd=folder, check=True)
        for mode in ([], ["--compiled"]):
            if subprocess.run(
                [*program, *mode, "--check", folder, *names], stdout=sys.stderr, check=False
            ).returncode:
                sys.exit(1)


def measure(program: list[str], device: str, names: list[str], rounds: int) -> dict[str, dict[str, float]]:
    """The median microseconds, by workload and contender."""
    times: dict[str, dict[str, list[float]]] = {name: {} for name in names}
    for turn in range(rounds):
        print(f"round {turn + 1} of {rounds}", file=sys.stderr)
        for contender in TITLES:
            own = [name for name in names if contender in contenders(name, device)]
            ours = {"cotan": program, "compiled": [*program, "--compiled"]}
            command = ours.get(contender, [*PEERS, contender, "--device", device])
            for name, time in (run(command + own) if own else {}).items():
                times[name].setdefault(contender, []).append(time)
    return {name: {who: statistics.median(t) for who, t in row.items()} for name, row in times.items()}


def verdict(ratio: float, wanted: float | None) -> str:
    return f"{ratio:6.2f}x " + (
        f"{wanted:4.1f}x {'met' if ratio >= wanted else 'SHORT':5}" if wanted else " " * 11
    )


def speed_up(row: dict[str, float], ours: str, peers: tuple[str, ...]) -> float:
    return min(row[who] for who in peers if who in row) / row[ours]


def report_mean(
    times: dict[str, dict[str, float]], names: list[str], ours: str, peers: tuple[str, ...], wanted: float
) -> None:
    if all(name in times for name in names):
        mean = statistics.geometric_mean(speed_up(times[name], ours, peers) for name in names)
        print(f"geometric mean of {TITLES[ours]} on {len(names)} workloads:", verdict(mean, wanted))


def report(times: dict[str, dict[str, float]], device: str) -> None:
    print(
        f"{'microseconds a step':26}",
        *(f"{title:>13}" for title in TITLES.values()),
        "  eager, target    compiled, target",
    )
    for name, row in times.items():
        wanted, peers = target(name, device)
        cells = (f"{row[who]:13,.1f}" if who in row else f"{'-':>13}" for who in TITLES)
        eager = verdict(speed_up(row, "cotan", peers), None if name in RESIZED.split() else wanted)
        compiled = verdict(
            speed_up(row, "compiled", FASTEST), COMPILED_TARGETS.get(name) if device == "cpu" else None
        )
        print(f"{name:26}", *cells, eager, compiled)
    if device == "cpu":
        report_mean(times, list(TARGETS), "compiled", FASTEST, COMPILED_MEAN_TARGET)
        report_mean(times, RESIZED.split(), "compiled", FASTEST, RESIZED_MEAN_TARGET)
    else:
        report_mean(times, list(times), "cotan", EAGER, GPU_MEAN_TARGET)
        report_mean(
            times, ["tiny", "mlp", "cnn", "gpt", "lstm"], "compiled", FASTEST, GPU_COMPILED_MEAN_TARGET
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of the workloads program")
    parser.add_argument("names", nargs="*")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--resized", action="store_true", help="with every size halved, doubled and made odd")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    arguments = parser.parse_intermixed_args()
    chosen = arguments.names or [*TARGETS, *(RELU_SIZES + OTHER_SIZES if arguments.device == "cpu" else [])]
    chosen = RESIZED.split() if arguments.resized else chosen
    cotan = [arguments.program, "--device", arguments.device]
    check_answers(cotan, chosen)
    report(measure(cotan, arguments.device, chosen, arguments.rounds), arguments.device)
    print("compiled time over eager time, in turns within one process (target at most 1):")
    for name, ratio in run([*cotan, "--compiled", "--turns", *chosen]).items():
        print(f"{name:26} {ratio:5.2f}")
