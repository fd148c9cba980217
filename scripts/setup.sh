# shellcheck shell=bash
# Functions that install what the other scripts need, and say so. Source this file from bash.

CACHE="${XDG_CACHE_HOME:-$HOME/.cache}/wgpu-pooling"
export PATH="$PATH:${CARGO_HOME:-$HOME/.cargo}/bin"
# Mesa prints errors about Wayland on a machine with no desktop, unless this is set.
export XDG_RUNTIME_DIR="${XDG_RUNTIME_DIR:-/tmp}"

# Names a step, with the time since the outermost script began.
export POOLING_BEGAN="${POOLING_BEGAN:-$(date +%s)}"
step() {
    echo "== $1, after $(($(date +%s) - POOLING_BEGAN)) s" >&2
}

# Installs those of these Debian packages that are missing. Elsewhere it is up to the user.
need_packages() {
    command -v apt-get >/dev/null || return 0
    local missing=() package as_root=()
    for package in "$@"; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
    done
    [ "${#missing[@]}" -gt 0 ] || return 0
    echo "Installing ${missing[*]} with apt." >&2
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

need_rust() {
    command -v cc >/dev/null || need_packages build-essential
    command -v cargo >/dev/null && return 0
    need_packages ca-certificates curl
    echo "Installing Rust with rustup." >&2
    curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- -y --no-modify-path
}

# The CPU back end is compiled for each of x86's four instruction sets. After this, it is for the first alone.
use_only_sse2() {
    export RUSTFLAGS="${RUSTFLAGS:-} --cfg disable_dispatch_sse4_2 --cfg disable_dispatch_avx2 --cfg disable_dispatch_avx512"
    export WGPU_POOLING_SIMD=sse2
}

need_rust_target() {
    [ -d "$(rustc --print target-libdir --target "$1")" ] || rustup target add "$1"
}

# Mesa's drivers include lavapipe, which needs no GPU.
need_vulkan() {
    need_packages mesa-vulkan-drivers libvulkan1
}

# Debian 12's Node.js is too old for Vite, so a missing one comes from nodejs.org.
need_browser() {
    [ -n "${CHROMIUM:-}" ] || command -v chromium >/dev/null || command -v google-chrome >/dev/null || need_packages chromium
    local name
    name="node-v22.12.0-linux-$(uname -m | sed 's/x86_64/x64/; s/aarch64/arm64/')"
    [ ! -d "$CACHE/$name" ] || export PATH="$CACHE/$name/bin:$PATH"
    command -v npm >/dev/null && [ "$(node -p 'parseInt(process.versions.node)')" -ge 20 ] && return 0
    need_packages ca-certificates curl
    echo "Installing $name in $CACHE." >&2
    mkdir -p "$CACHE"
    curl -sSf "https://nodejs.org/dist/v22.12.0/$name.tar.gz" | tar -xz -C "$CACHE"
    export PATH="$CACHE/$name/bin:$PATH"
}

# Version 149 lacks the newest limits' names, as Safari does. It comes from conda-forge, through micromamba.
need_firefox() {
    [ -z "${FIREFOX:-}" ] || return 0
    export FIREFOX="$CACHE/firefox/bin/firefox"
    [ ! -x "$FIREFOX" ] || return 0
    command -v micromamba >/dev/null || { echo "error: install micromamba, or set FIREFOX to the browser's path" >&2; return 1; }
    echo "Installing Firefox in $CACHE/firefox." >&2
    micromamba create -y -q -p "$CACHE/firefox" -c conda-forge 'firefox=149' >&2
}

# Builds the npm package, once for this script and those that it calls. Call it from the repository's root.
# Only a full run makes its modules small, which takes minutes.
need_web_package() {
    need_browser
    [ -z "${POOLING_WEB_IS_BUILT:-}" ] || return 0
    [ web/node_modules/.package-lock.json -nt web/package-lock.json ] || (cd web && npm ci --no-audit --no-fund)
    if [ "${POOLING_FULL:-}" = 1 ]; then npm --prefix web run build; else npm --prefix web run build:dev; fi
    export POOLING_WEB_IS_BUILT=1
}

# Activates the project's virtual environment, and installs a file of requirements in it if that has changed.
need_python_packages() {
    export VIRTUAL_ENV="$CACHE/python" PYO3_PYTHON="$CACHE/python/bin/python"
    export PATH="$VIRTUAL_ENV/bin:$PATH"
    local installed="$VIRTUAL_ENV/${1//\//-}"
    ! cmp -s "$1" "$installed" || return 0
    python3 -c 'import ensurepip' 2>/dev/null || need_packages python3-venv
    echo "Installing $1 in $VIRTUAL_ENV." >&2
    [ -x "$VIRTUAL_ENV/bin/pip" ] || python3 -m venv "$VIRTUAL_ENV"
    pip install --quiet --no-compile --requirement "$1"
    cp "$1" "$installed"
}

# The case files under these folders that a GPU can run, each followed by a zero byte.
gpu_cases() {
    find "$@" -name '*.jsonl' -not -path '*/cpu-only/*' -print0 | sort -z
}
