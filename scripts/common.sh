# Shared by the scripts beside it, which source it. Leaves the shell in the project's root.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
llvm_version=$(<cmake/llvm-version)

libclc_option=()

is_installed() {
  [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

# Debian's versions of libclc exclude each other, and Mesa's OpenCL driver holds on to an older one.
unpack_libclc() {
  local library=$PWD/build/libclc/usr/lib/clc/nvptx64--.bc
  libclc_option=("-DCRULLER_LIBCLC=$library")
  [[ ! -e $library ]] || return 0
  mkdir -p build/libclc
  (cd build/libclc && apt-get download -qq "libclc-$llvm_version" && dpkg --extract ./*.deb .)
}

# install_packages TASK...: installs what scripts/packages lists for the tasks and this machine lacks.
install_packages() {
  local task package wanted=() missing=() elevate=() has_other_libclc=false
  while read -r task package; do
    if [[ " $* " == *" $task "* && -n $package ]]; then wanted+=("${package/LLVM/$llvm_version}"); fi
  done <scripts/packages

  if ! grep -qsx 'ID=debian' /etc/os-release; then
    echo "This is not Debian, so nothing is installed for you. You need your distribution's equivalents of:" >&2
    echo "${wanted[*]}" | fold -s -w 100 >&2
    return
  fi
  for package in "${wanted[@]}"; do
    if is_installed "$package"; then continue; fi
    if [[ $package == libclc-* && -e /usr/lib/clc/nvptx64--.bc ]]; then has_other_libclc=true; else missing+=("$package"); fi
  done

  if ((${#missing[@]})); then
    echo "Installing ${missing[*]}"
    ((EUID == 0)) || elevate=(sudo)
    "${elevate[@]}" apt-get update -qq
    "${elevate[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -qq -y --no-install-recommends --no-remove "${missing[@]}"
  fi
  if $has_other_libclc; then unpack_libclc; fi
}

# configure [CMAKE_OPTION...]
configure() {
  cmake --preset default --log-level=WARNING "${libclc_option[@]}" "$@" >/dev/null
}

build() {
  cmake --build --preset default --parallel "$(nproc)"
}
