"""Builds C for a Cortex-M4F, and runs it in QEMU."""

import re
import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
COMPILER = ["arm-none-eabi-gcc", "-O2", "-mcpu=cortex-m4", "-mthumb"]
COMPILER += ["-mfpu=fpv4-sp-d16", "-mfloat-abi=hard"]
EMULATOR = ["qemu-system-arm", "-machine", "mps2-an386", "-icount", "shift=0", "-semihosting"]
EMULATOR += ["-display", "none", "-monitor", "none", "-serial", "none", "-nic", "none"]
# What board.c gives a program.
PRELUDE = """
#include <stdint.h>
void print_word(uint32_t word);
uint32_t instructions(void);
"""


def is_installed() -> bool:
    return all(shutil.which(command[0]) for command in (COMPILER, EMULATOR))


def words_printed(folder: Path, program: str, *arguments: object) -> list[int]:
    """`program` defines the function `program`. The arguments go to the compiler."""
    (folder / "program.c").write_text(PRELUDE + program, encoding="utf-8")
    sources = ["program.c", HERE / "board.c", "-T", HERE / "board.ld", "-nostartfiles"]
    command = [*COMPILER, *map(str, arguments), *sources, "-e", "start", "-lm", "-o", "program.elf"]
    subprocess.run(command, cwd=folder, check=True)
    command = [*EMULATOR, "-kernel", "program.elf"]
    run = subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=120)
    return [int(word, 16) for word in re.findall(rb"^=(\w{8})$", run.stderr, re.MULTILINE)]


def flash_bytes(folder: Path, *arguments: object) -> int:
    """Of one source file."""
    subprocess.run([*COMPILER, *map(str, arguments), "-c", "-o", "one.o"], cwd=folder, check=True)
    table = subprocess.check_output(["arm-none-eabi-size", "one.o"], cwd=folder, text=True)
    return int(table.splitlines()[1].split()[0])
