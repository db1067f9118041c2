# Sourced by the other scripts. `environment DIR PIP_ARGS...` makes or updates a virtual
# environment in the checkout, and puts it first on PATH.
cd "$(dirname "${BASH_SOURCE[0]}")/.."

environment() {
    local folder=$PWD/$1
    shift
    [ -x "$folder/bin/pip" ] || "${PYTHON:-python3}" -m venv "$folder"
    echo "Installing into $folder" >&2
    "$folder/bin/python" -m pip install --quiet "$@"
    PATH=$folder/bin:$PATH
}

# The releases that the tests and the published timings use.
TORCH=(torch==2.14.1 torchvision==0.29.1)
