#!/usr/bin/env bash
# Builds a static prunefs for each architecture, as a tarball and as a .deb.
#
#   cmd/prunefs/packaging/build.sh [OUTPUT_FOLDER [ARCHITECTURE...]]
#
# The defaults are dist, and amd64 and arm64. $VERSION overrides the version from git.
# It needs Go, GNU tar and dpkg-deb. The same commit always gives the same bytes.
set -euo pipefail
umask 022

here=$(cd "$(dirname "$0")" && pwd)
project=$here/../../..
output=$(realpath -m "${1:-$project/dist}")
architectures=("${@:2}")
((${#architectures[@]})) || architectures=(amd64 arm64)
cd "$project"

git_version() {
  local tag
  if tag=$(git describe --tags --match 'v[0-9]*' 2>/dev/null); then
    tag=${tag#v}
    echo "${tag//-/+}"
  else
    git log -1 --format='0.0.0+git%cd.%h' --date=format:%Y%m%d 2>/dev/null || echo 0.0.0
  fi
}
version=${VERSION:-$(git_version)}
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

compile() { # ARCHITECTURE FILE
  CGO_ENABLED=0 GOOS=linux GOARCH=$1 go build -trimpath -buildvcs=false \
    -ldflags "-s -w -X main.version=$version" -o "$2" ./cmd/prunefs
}

licence_files() { # FOLDER
  find "$1/" -maxdepth 1 -type f -iregex '.*/\(licen[cs]e\|copying\|notice\|patents\)[^/]*' ! -name '*.go' | sort
}

# The licences of the libraries that are linked in must go with the binary. A module must
# have one, and some of its packages may have their own.
collect_licences() {
  local kind name folder files
  local format='{{if and .Module (not .Module.Main)}}module {{.Module.Path}} {{.Module.Dir}}
{{if ne .Dir .Module.Dir}}package {{.ImportPath}} {{.Dir}}{{end}}{{end}}'
  {
    CGO_ENABLED=0 GOOS=linux go list -deps -f "$format" ./cmd/prunefs
    echo "module Go $(go env GOROOT)"
  } | LC_ALL=C sort -u -k2 | while read -r kind name folder; do
    [[ -n $folder ]] || continue
    mapfile -t files < <(licence_files "$folder")
    if ((${#files[@]})); then
      printf '\n==== %s\n\n' "$name"
      cat "${files[@]}"
    elif [[ $kind == module ]]; then
      echo "no licence found for $name in $folder" >&2
      return 1
    fi
  done
}

# Everything but the binary, laid out as under /usr.
stage_common_files() {
  local share=$work/common/share
  compile "$(go env GOHOSTARCH)" "$work/prunefs"
  mkdir -p "$share"/{bash-completion/completions,zsh/vendor-completions,fish/vendor_completions.d,man/man1,doc/prunefs}
  "$work/prunefs" completion bash >"$share/bash-completion/completions/prunefs"
  "$work/prunefs" completion zsh >"$share/zsh/vendor-completions/_prunefs"
  "$work/prunefs" completion fish >"$share/fish/vendor_completions.d/prunefs.fish"
  "$work/prunefs" man | gzip -9n >"$share/man/man1/prunefs.1.gz"
  install -D -m 644 "$here/sysusers.conf" "$work/common/lib/sysusers.d/prunefs.conf"
  cp -r --no-preserve=mode docs "$share/doc/prunefs"
  [[ ! -f README.md ]] || cp --no-preserve=mode README.md "$share/doc/prunefs"
  collect_licences >"$share/doc/prunefs/third-party-licences.txt"
}

# A unit names the binary by its full path, which differs between the packages.
add_units() { # FOLDER PREFIX
  local unit
  mkdir -p "$1/lib/systemd/system"
  for unit in prunefs.service prunefs-serve.service; do
    sed "s,/usr/bin/prunefs,$2/bin/prunefs," "$here/$unit" >"$1/lib/systemd/system/$unit"
    cp "$1/lib/systemd/system/$unit" "$1/share/doc/prunefs"
  done
}

# The tarball is for unpacking in /usr/local.
make_tarball() { # ARCHITECTURE FOLDER
  local name=prunefs-$version-linux-$1
  add_units "$2" /usr/local
  tar -C "$2" --transform "s,^\.,$name," --sort=name --owner=0 --group=0 --numeric-owner \
    --mtime="@$SOURCE_DATE_EPOCH" -c . | gzip -n >"$output/$name.tar.gz"
  echo "$output/$name.tar.gz"
}

make_deb() { # ARCHITECTURE FOLDER
  local root=$work/deb-$1 deb=$output/prunefs_${version}_$1.deb
  mkdir -p "$root"/{DEBIAN,sbin}
  cp -r "$2" "$root/usr"
  add_units "$root/usr" /usr
  install -m 755 "$here/postinst" "$root/DEBIAN"
  # mount(8) looks for its helpers in /sbin.
  ln -s /usr/bin/prunefs "$root/sbin/mount.prunefs"
  ln -s /usr/bin/prunefs "$root/sbin/mount.fuse.prunefs"
  cat >"$root/DEBIAN/control" <<CONTROL
Package: prunefs
Version: $version
Architecture: $1
Maintainer: ${MAINTAINER:-prunefs}
Installed-Size: $(du -sk --apparent-size "$root/usr" | cut -f1)
Recommends: fuse3, ca-certificates
Section: database
Priority: optional
Description: filesystem where a path is a query over a data lake
 Mounts Parquet files and Delta and Iceberg tables, local or in a cloud store,
 read-only, or serves them over HTTP. Any program can read a filtered view of
 them as CSV, JSON lines or Parquet.
CONTROL
  dpkg-deb --root-owner-group -Zgzip --build "$root" "$deb" >/dev/null
  echo "$deb"
}

mkdir -p "$output"
stage_common_files
for architecture in "${architectures[@]}"; do
  cp -r "$work/common" "$work/$architecture"
  compile "$architecture" "$work/$architecture/bin/prunefs"
  make_tarball "$architecture" "$work/$architecture"
  make_deb "$architecture" "$work/$architecture"
done
