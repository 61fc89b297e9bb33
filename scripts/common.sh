# Shared by the scripts beside it, which source it. Leaves the shell in the project's root.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
llvm_version=$(<cmake/llvm-version)

# install_packages TASK...: installs what scripts/packages lists for the tasks and this machine lacks.
install_packages() {
  local task package wanted=() missing=() elevate=()
  while read -r task package; do
    if [[ " $* " == *" $task "* && -n $package ]]; then wanted+=("${package/LLVM/$llvm_version}"); fi
  done <scripts/packages

  if ! grep -qsx 'ID=debian' /etc/os-release; then
    echo "This is not Debian, so nothing is installed for you. You need your distribution's equivalents of:" >&2
    echo "${wanted[*]}" | fold -s -w 100 >&2
    return
  fi
  for package in "${wanted[@]}"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  echo "Installing ${missing[*]}"
  ((EUID == 0)) || elevate=(sudo)
  "${elevate[@]}" apt-get update -qq
  "${elevate[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}"
}

# configure [CMAKE_OPTION...]
configure() {
  cmake --preset default --log-level=WARNING "$@" >/dev/null
}

build() {
  cmake --build --preset default --parallel "$(nproc)"
}
