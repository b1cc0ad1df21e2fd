package integration

import (
	"debug/elf"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"prunefs/integration/harness"
)

func TestPackages(t *testing.T) {
	if os.Getenv("CI") != "true" || harness.Race() {
		t.Skip("compiles everything twice more, so it runs only with CI=true and without -race")
	}
	harness.NeedFUSE(t)
	harness.Need(t, "dpkg-deb", "tar", "zsh", "man", "systemd-analyze", "systemd-sysusers")
	dir := t.TempDir()
	t.Cleanup(func() { harness.DetachBelow(dir) })
	build := harness.Background(t, filepath.Join(harness.Root(), "cmd/prunefs/packaging/build.sh"), dir)
	build.Env = append(os.Environ(), "VERSION=1.2.3")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for architecture, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		harness.Shell(t, dir, `
			dpkg-deb --extract prunefs_1.2.3_$1.deb $1
			test "$(dpkg-deb --field prunefs_1.2.3_$1.deb Architecture)" = $1
			test "$(readlink $1/sbin/mount.prunefs)" = /usr/bin/prunefs
			tar -xf prunefs-1.2.3-linux-$1.tar.gz
			diff -r --exclude "*.service" prunefs-1.2.3-linux-$1 $1/usr`, architecture)
		checkStatic(t, filepath.Join(dir, architecture, "usr/bin/prunefs"), machine)
	}
	// Each package is put where it is installed, in a root that has only what its units name.
	complaints := harness.Shell(t, dir, `
		mkdir -p tarball/usr && cp -r prunefs-1.2.3-linux-$1 tarball/usr/local && cp -r $1 deb
		for root in $PWD/tarball $PWD/deb; do
			install -D /usr/bin/install $root/usr/bin/install
			mkdir $root/etc && systemd-sysusers --root $root 2>/dev/null && grep -q ^prunefs: $root/etc/passwd
			for unit in prunefs.service prunefs-serve.service; do
				grep -qx User=prunefs $(find $root -name $unit)
				systemd-analyze verify --root $root --recursive-errors=no $unit 2>&1
			done
		done
		MANWIDTH=100 man --warnings -l $1/usr/share/man/man1/prunefs.1.gz 2>&1 >page
		grep -q -- --token-file page`, runtime.GOARCH)
	if complaints != "" {
		t.Errorf("about the units and the man page:\n%s", complaints)
	}
	got := harness.Shell(t, dir, `
		cp -r "$2" lake
		zsh -n $1/usr/share/zsh/vendor-completions/_prunefs
		modules=$(go version -m $1/usr/bin/prunefs | awk '$1 == "dep" {print $2}')
		for module in Go github.com/hanwen/go-fuse/v2 $modules; do
			grep -qxF "==== $module" $1/usr/share/doc/prunefs/third-party-licences.txt
		done
		PATH=$PWD/$1/usr/bin:/usr/bin:/bin
		prunefs mount lake mnt
		wc -l <mnt/flights/data.csv
		prunefs unmount mnt
		prunefs --version`, runtime.GOARCH, harness.Lake())
	if !strings.HasPrefix(got, "60001\nprunefs 1.2.3 ") {
		t.Errorf("the packaged binary printed %q", got)
	}
}

func checkStatic(t *testing.T, path string, machine elf.Machine) {
	binary, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer binary.Close()
	dynamic := slices.ContainsFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
	if dynamic || binary.Machine != machine {
		t.Errorf("%s is for %v, dynamic: %v; want a static binary for %v", path, binary.Machine, dynamic, machine)
	}
}
