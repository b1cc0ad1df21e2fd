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

# The licences of the libraries that are linked in must go with the binary.
collect_licences() {
  local module folder
  go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/prunefs |
    cat - <(echo "Go $(go env GOROOT)") | sort -u | while read -r module folder; do
    printf '\n==== %s\n\n' "$module"
    find "$folder/" -maxdepth 1 -type f -iregex '.*/\(licen[cs]e\|copying\|notice\)[^/]*' -print0 | sort -z | xargs -0r cat
  done
}

# Everything but the binary, laid out as under /usr.
stage_common_files() {
  local share=$work/common/share
  compile "$(go env GOHOSTARCH)" "$work/prunefs"
  mkdir -p "$share"/{bash-completion/completions,zsh/vendor-completions,fish/vendor_completions.d,doc/prunefs}
  "$work/prunefs" completion bash >"$share/bash-completion/completions/prunefs"
  "$work/prunefs" completion zsh >"$share/zsh/vendor-completions/_prunefs"
  "$work/prunefs" completion fish >"$share/fish/vendor_completions.d/prunefs.fish"
  cp -r --no-preserve=mode docs "$here/prunefs.service" "$share/doc/prunefs"
  [[ ! -f README.md ]] || cp --no-preserve=mode README.md "$share/doc/prunefs"
  collect_licences >"$share/doc/prunefs/third-party-licences.txt"
}

make_tarball() { # ARCHITECTURE FOLDER
  local name=prunefs-$version-linux-$1
  tar -C "$2" --transform "s,^\.,$name," --sort=name --owner=0 --group=0 --numeric-owner \
    --mtime="@$SOURCE_DATE_EPOCH" -c . | gzip -n >"$output/$name.tar.gz"
  echo "$output/$name.tar.gz"
}

make_deb() { # ARCHITECTURE FOLDER
  local root=$work/deb-$1 deb=$output/prunefs_${version}_$1.deb
  mkdir -p "$root"/{DEBIAN,sbin}
  cp -r "$2" "$root/usr"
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
Description: filesystem where a path is a query over Parquet and Delta Lake
 Mounts Parquet files and Delta tables, local or on S3, read-only. Any program
 can read a filtered view of them as CSV, JSON lines or Parquet.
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
