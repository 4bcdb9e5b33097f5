"""The package works outside the checkout, installed from a git URL, a wheel and an sdist.

pip builds with this environment's tools and in the folder that scripts/test uses, so that ccache
has the objects; POOLPROOF_ISOLATED_BUILD=1 builds as a user does.
"""

import importlib.metadata
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
MODEL = ROOT / "tests/python/models/avg_ceil_pad_op18.onnx"
OLD = "onnxruntime@1.23.2"

pytestmark = pytest.mark.install


def call(*words, folder, status=0, **variables):
    environment = {key: text for key, text in os.environ.items() if key != "PYTHONPATH"}
    done = subprocess.run(
        words, cwd=folder, env=environment | variables, capture_output=True, text=True
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def pip_install(environment, *words, **variables):
    pip = (sys.executable, "-m", "pip", "--python", environment / "bin/python")
    call(*pip, "install", "--no-compile", *words, folder=environment, **variables)


def repository_of_the_working_tree(folder):
    names = call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", folder=ROOT)
    for name in names.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ("git", "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false")
    for words in (["init"], ["add", "--all"], ["commit", "--message", "The working tree"]):
        call(*git, *words, folder=folder)
    return f"git+{folder.as_uri()}@{call('git', 'rev-parse', 'HEAD', folder=folder).strip()}"


def settings_of_the_main_build(environment):
    """pip's arguments for compiling exactly as that build did."""
    build = Path(os.environ.get("POOLPROOF_BUILD_DIR", ROOT / "build/release"))
    lines = (build / "CMakeCache.txt").read_text().splitlines()
    shared = ("CMAKE_CXX_COMPILER:", "CMAKE_CXX_COMPILER_LAUNCHER:", "POOLPROOF_WERROR:")
    defines = [f"-Ccmake.args=-D{line}" for line in lines if line.startswith(shared)]
    (packages,) = environment.glob("lib/python*/site-packages")
    (packages / "build_tools.pth").write_text(sysconfig.get_path("purelib"))
    return ["--no-build-isolation", "-Cbuild-dir=build/release", *defines]


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return tmp_path_factory.mktemp("install")


def build_and_install(environment, source, work, *words):
    venv.create(environment, symlinks=True)
    isolated = os.environ.get("POOLPROOF_ISOLATED_BUILD") == "1"
    settings = [] if isolated else settings_of_the_main_build(environment)
    (work / "tmp").mkdir(exist_ok=True)
    variables = {"TMPDIR": str(work / "tmp"), "CCACHE_BASEDIR": str(work)}
    pip_install(environment, *words, *settings, source, **variables)
    return environment


@pytest.fixture(scope="module")
def from_git(work):
    url = repository_of_the_working_tree(work / "source")
    environment = build_and_install(work / "from git", url, work, "--cache-dir", work / "cache")
    shutil.rmtree(work / "source")
    return environment


@pytest.fixture(scope="module")
def from_sdist(work):
    call(sys.executable, "-m", "build", "--sdist", "--no-isolation", "-o", work, folder=ROOT)
    (sdist,) = work.glob("poolproof-*.tar.gz")
    return build_and_install(work / "from sdist", sdist, work)


@pytest.fixture(scope="module")
def wheel(from_git, work):
    (built,) = (work / "cache").rglob("poolproof-*.whl")
    return built


@pytest.fixture(scope="module")
def from_wheel(wheel, work):
    """Has only what the wheel asks for."""
    venv.create(work / "from wheel", symlinks=True)
    pip_install(work / "from wheel", wheel)
    return work / "from wheel"


@pytest.mark.parametrize("source", ["from_git", "from_wheel", "from_sdist"])
def test_both_commands_and_the_package_work(source, request, tmp_path):
    scripts = request.getfixturevalue(source) / "bin"
    layer = "avg_pool2d(3, 2, 1, ceil_mode=True)"
    text = call(scripts / "poolproof", "explain", layer, "--input", "1x1x4x4", folder=tmp_path)
    assert "divisor on onnxruntime" in text

    command = scripts / "poolproof-onnx"
    assert "divisor" in call(command, "check", MODEL, "--on", OLD, folder=tmp_path, status=1)
    call(command, "fix", MODEL, "-o", "fixed.onnx", "--on", OLD, folder=tmp_path)
    call(command, "check", "fixed.onnx", "--on", OLD, folder=tmp_path)

    program = "import poolproof as p; print(p.avg_pool1d([[1.0, 2.0]], 2), p.__file__)"
    text = call(scripts / "python", "-c", program, folder=tmp_path)
    assert text.startswith(f"[[1.5]] {scripts.parent}")


def test_it_needs_no_runtime(from_wheel, tmp_path):
    text = call(from_wheel / "bin/poolproof-onnx", "check", MODEL, folder=tmp_path)
    assert "none is installed" in text


def test_the_wheel_has_every_module_and_its_types_and_no_more(wheel):
    names = set(zipfile.ZipFile(wheel).namelist())
    sources = (ROOT / "python/poolproof").rglob("*.py")
    assert {str(path.relative_to(ROOT / "python")) for path in sources} <= names
    styles = (ROOT / "python/poolproof").rglob("*.css")
    assert {str(path.relative_to(ROOT / "python")) for path in styles} <= names
    assert {"poolproof/py.typed", "poolproof/_core.pyi"} <= names
    assert not [name for name in names if name.endswith((".hpp", ".a", ".cmake", ".pyc"))]


def test_the_wheel_loads_nothing_from_the_system_but_its_c_and_cxx_libraries(from_wheel):
    (extension,) = from_wheel.glob("lib/python*/site-packages/poolproof/_core*.so")
    for binary in (extension, from_wheel / "bin/poolproof"):
        found = re.findall(r"(\S+) => (.*)", call("ldd", binary, folder=from_wheel))
        outside = {name.split(".so")[0] for name, path in found if str(from_wheel) not in path}
        assert "libc" in outside
        assert outside <= {"libc", "libm", "libpthread", "libdl", "libgcc_s", "libstdc++"}


def test_the_metadata_has_the_readme(from_wheel):
    (folder,) = from_wheel.glob("lib/python*/site-packages/poolproof-*.dist-info")
    metadata = importlib.metadata.Distribution.at(folder).metadata
    assert metadata["Description-Content-Type"] == "text/markdown"
    assert metadata["Description"].strip() == (ROOT / "README.md").read_text().strip()
