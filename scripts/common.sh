# What the scripts share: finding or installing GNU Radio, and making an environment on top of it.
# Everything is said on standard error, which leaves standard output to the command that follows.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

APT_PACKAGES=(gnuradio gnuradio-dev pybind11-dev python3-dev python3-venv cmake make g++ pkg-config)

say() { echo "gr-abrnet: $*" >&2; }

fail() {
    say "$@"
    exit 1
}

# Print the Python that GNU Radio is installed for, which need not be the first on the path.
gnuradio_python() {
    local beside candidate
    beside=$(dirname "$(command -v gnuradio-config-info || echo /usr/bin/.)")/python3
    for candidate in "$beside" python3 /usr/bin/python3; do
        "$candidate" -c 'import sys, gnuradio.gr; print(sys.executable)' 2>/dev/null && return
    done
    return 1
}

# Install what is missing from apt, unless GNU Radio came from elsewhere. Sets $python.
need_gnuradio() {
    local missing=() package as_root=()
    [[ $(getconf LONG_BIT) == 64 ]] || fail "OpenVINO has no package for a 32-bit system; install a 64-bit one"
    python=$(gnuradio_python) || python=
    if [[ -z $python ]] && PYTHONNOUSERSITE=1 gnuradio_python >/dev/null; then
        fail "a package in ~/.local/lib stops GNU Radio from importing; usually \`pip uninstall numpy\` mends that"
    fi
    if [[ -z $python || $(command -v gnuradio-config-info) -ef /usr/bin/gnuradio-config-info ]] &&
        command -v apt-get >/dev/null; then
        for package in "${APT_PACKAGES[@]}"; do
            [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
        done
    fi
    if ((${#missing[@]})); then
        say "installing from apt: ${missing[*]}"
        ((EUID == 0)) || as_root=(sudo)
        "${as_root[@]}" apt-get update -qq >&2
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
            apt-get install -qq --no-install-recommends "${missing[@]}" >&2
        python=$(gnuradio_python) || python=
    fi
    [[ $python ]] || fail "no Python here imports GNU Radio; install GNU Radio 3.10 first (see docs/install.md)"
}

# pip_into ENVIRONMENT ARGUMENT...: install into a virtual environment that sees GNU Radio, making it if need be.
pip_into() {
    local environment=$1
    shift
    [[ -x $environment/bin/pip ]] || "$python" -m venv --system-site-packages "$environment"
    # What is in the user's own site-packages may be gone tomorrow, so it does not count as installed.
    PYTHONNOUSERSITE=1 "$environment/bin/python" -m pip install --quiet "$@" >&2
}

numpy_version() { "$python" -c 'import numpy; print(numpy.__version__)'; }
