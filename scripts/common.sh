# Set-up that the scripts share. Each step costs almost nothing once it has been done.

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)
build=$root/build
venv=$build/venv
cmake_options=()

die() {
  echo "randjit: $*" >&2
  exit 1
}

# packages_in GROUP...
packages_in() {
  awk -v groups=" $* " 'NF && index(groups, " " $1 " ") { for (i = 2; i <= NF; i++) print $i }' \
    "$root/scripts/packages"
}

# install_packages GROUP...
# Without apt it does nothing, and CMake names whatever is missing.
install_packages() {
  command -v apt-get >/dev/null && command -v dpkg-query >/dev/null || return 0
  local package missing=() as_root=()
  local installed=$'\n'$(dpkg-query -W -f '${db:Status-Status} ${Package}\n')$'\n'
  for package in $(packages_in "$@"); do
    [[ $installed == *$'\n'"installed $package"$'\n'* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  local advice="as root, run: apt-get install ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "packages are missing; $advice"
    as_root=(sudo)
  fi
  echo "randjit: installing ${missing[*]}" >&2
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300)
  # One broken source fails the update, though the others may have all that is needed.
  "${apt[@]}" update || true
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" ||
    die "apt could not install the packages (Debian 12 and Ubuntu 24.04 have them all); $advice"
}

# install_python NAME PIP_ARGUMENT...
# Runs pip in build/venv, unless it last ran under NAME with the same arguments and files.
install_python() {
  local stamp=$venv/installed-$1 wanted argument
  shift
  wanted=$(for argument; do if [[ -f $argument ]]; then cat "$argument"; else echo "$argument"; fi; done)
  if ! "$venv/bin/python" -c 'import pip' 2>/dev/null; then
    python3 -m venv --clear "$venv" || die "Python 3 with its venv module is needed"
  fi
  [[ -f $stamp && $(<"$stamp") == "$wanted" ]] && return 0
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile "$@"
  echo "$wanted" >"$stamp"
}

# NVRTC comes from NVIDIA's wheel where there is no CUDA toolkit.
install_nvrtc() {
  if [[ -z ${RANDJIT_NVRTC:-} ]] && ! compgen -G "${CUDA_HOME:-/usr/local/cuda}/lib64/libnvrtc.so.1[23]" >/dev/null; then
    install_python nvrtc 'nvidia-cuda-nvrtc>=13,<14'
    RANDJIT_NVRTC=$(find "$venv/lib" -name libnvrtc.so.13 -print -quit)
    export RANDJIT_NVRTC
  fi
}

require_micromamba() {
  command -v micromamba >/dev/null || die "micromamba is needed: see https://mamba.readthedocs.io"
}

# All that the tests need.
install_for_tests() {
  install_packages run test
  install_python test -r "$root/scripts/requirements-test.txt"
  install_nvrtc
  export PATH=$venv/bin:$PATH
  cmake_options=(-DRANDJIT_BUILD_PYTHON=ON "-DPython_EXECUTABLE=$venv/bin/python")
}

# False after a failed attempt, and after the checkout was moved or copied.
is_configured() {
  [[ -f $build/build.ninja ]] && grep -qxF "CMAKE_HOME_DIRECTORY:INTERNAL=$root" "$build/CMakeCache.txt"
}

# configure PRESET
configure() {
  local fresh=()
  is_configured || fresh=(--fresh)
  (cd "$root" && cmake --preset "$1" "${fresh[@]}" "${cmake_options[@]}") ||
    die "could not configure the build. It needs CMake 3.25, Ninja, and what scripts/packages lists."
}
