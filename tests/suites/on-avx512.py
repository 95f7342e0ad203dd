"""on-avx512.py PROGRAM ARGUMENT...: runs a test program on a CPU with AVX-512.

That is this one if it has it, unless LANEFOLD_EMULATE is set. Otherwise Bochs boots a small Linux that holds the
program, its libraries and the tests' files. QEMU and Valgrind have no AVX-512.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2].resolve()
KERNEL = ROOT / "build/bochs/kernel"
MOST_SECONDS = 6 * 3600


def output_of(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout


def fetch_kernel():
    """Unpacks Debian's, so that the system gains none."""
    package = re.search(
        r"Depends: (linux-image\S+)", output_of("apt-cache", "depends", "linux-image-cloud-amd64", text=True)
    )
    with tempfile.TemporaryDirectory() as scratch:
        output_of(
            "apt-get",
            "download",
            "-qq",
            "-o",
            f"APT::Sandbox::User={os.environ.get('USER', 'root')}",
            package[1],
            cwd=scratch,
        )
        output_of("dpkg-deb", "--extract", *Path(scratch).glob("*.deb"), scratch)
        KERNEL.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(*Path(scratch).glob("boot/vmlinuz-*"), KERNEL)


def make_memory_disk(root, program, arguments):
    libraries = map(Path, re.findall(r"/\S+", output_of("ldd", program, text=True)))
    data = (path for folder in ("conformance", "saved") for path in (ROOT / "tests" / folder).rglob("*"))
    for path in filter(Path.is_file, (program, Path("/bin/busybox"), *libraries, *data)):
        (root / path.parent.relative_to("/")).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path.relative_to("/"))
    steps = [
        "#!/bin/busybox sh",
        "busybox mkdir -p /dev /proc /tmp",
        "busybox mount -t devtmpfs none /dev && busybox mount -t proc none /proc",
        f"{shlex.join([str(program), *arguments])} >/dev/ttyS1 2>&1",
        'echo "exit status $?" >/dev/ttyS1',
        "busybox sleep 1 && busybox poweroff -f",
    ]
    (root / "init").write_text("\n".join(steps) + "\n")
    (root / "init").chmod(0o755)
    names = "\0".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
    return output_of("cpio", "--create", "--null", "--format=newc", "--quiet", cwd=root, input=names.encode())


def emulate(work, program, arguments):
    disc = work / "disc"
    disc.mkdir()
    (disc / "initrd").write_bytes(make_memory_disk(work / "root", program, arguments))
    for path in (KERNEL, "/usr/lib/ISOLINUX/isolinux.bin", "/usr/lib/syslinux/modules/bios/ldlinux.c32"):
        shutil.copy(path, disc)
    # Linux turns AVX off if it uses the compact XSAVE forms, whose size Bochs gets wrong.
    options = "initrd=initrd console=ttyS0 quiet mitigations=off clearcpuid=xsaves,xsavec"
    (disc / "isolinux.cfg").write_text(f"default tests\nlabel tests\nlinux kernel\nappend {options}\n")
    boot = ["-b", "isolinux.bin", "-no-emul-boot", "-boot-info-table", "-boot-load-size", "4"]
    output_of("xorrisofs", "-quiet", "-o", work / "disc.iso", *boot, disc, stderr=subprocess.DEVNULL)
    machine = {
        "cpu": "model=corei7_skylake_x, ips=200000000",
        "memory": "guest=2048, host=2048",
        "ata0-master": "type=cdrom, path=disc.iso, status=inserted",
        "boot": "cdrom",
        "com1": "enabled=1, mode=file, dev=console.txt",
        "com2": "enabled=1, mode=file, dev=printed.txt",
        "display_library": "term",
        "sound": "driver=dummy",
        "speaker": "enabled=0",
        "panic": "action=fatal",
        "log": "bochs.txt",
    }
    (work / "bochsrc").write_text("".join(f"{name}: {value}\n" for name, value in machine.items()))
    (work / "debugger.txt").write_text("continue\n")
    # Bochs wants a terminal, which `script` lends it.
    command = ["script", "--quiet", "--command", "bochs -q -f bochsrc -rc debugger.txt", "screen.txt"]
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
    subprocess.run(command, cwd=work, env=os.environ | {"TERM": "vt100"}, timeout=MOST_SECONDS, check=False, **quiet)

    texts = {path.stem: path.read_text(errors="replace") for path in work.glob("*.txt")}
    printed, ended, status = texts.get("printed", "").rpartition("exit status ")
    if not ended:
        sys.exit("\n".join(["The emulated program did not end.", *(text[-1500:] for text in texts.values())]))
    return printed, int(status)


def main():
    program, *arguments = Path(sys.argv[1]).resolve(), *sys.argv[2:]
    if "avx512" in output_of(program, "--version", text=True) and not os.environ.get("LANEFOLD_EMULATE"):
        os.execv(program, [program, *arguments])
    if not KERNEL.exists():
        fetch_kernel()
    with tempfile.TemporaryDirectory() as work:
        printed, status = emulate(Path(work), program, arguments)
    print(printed, end="")
    sys.exit(status if re.search("ISAs run:.* avx512", printed) else "The emulated CPU has no AVX-512.")


main()
