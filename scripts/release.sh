#!/usr/bin/env bash
# scripts/release.sh [HOST...]: writes an archive and a wheel for each host into `target`. The default is this machine,
# and any other is one that scripts/cross.sh builds for.
#
# An archive has the command, the OpenCL driver, shell completions, the Gradle plug-in and the manual.
set -euo pipefail
cd "$(dirname "$0")/.."

own_host=$(rustc --print host-tuple)
mkdir -p "${CARGO_TARGET_DIR:-target}"
target=$(cd "${CARGO_TARGET_DIR:-target}" && pwd)
python=$(command -v python3 || command -v python)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

for host in "${@:-$own_host}"; do
    case $host in
    *windows*) programs=(lanewise.exe lanewise_opencl.dll) ;;
    *apple*) programs=(lanewise liblanewise_opencl.dylib) ;;
    *) programs=(lanewise liblanewise_opencl.so) ;;
    esac
    if [[ $host == "$own_host" ]]; then
        cargo build --release --locked
        built=$target/release built_for=
        lanewise=("$built/${programs[0]}")
    else
        scripts/cross.sh "$host" build --release --locked -p lanewise -p lanewise-opencl
        built=$target/$host/release built_for=$host
        lanewise=(scripts/cross.sh "$host" exec "$built/${programs[0]}")
    fi

    name=$("${lanewise[@]}" --version | tr ' ' -)-$host
    # `lanewise devices --register` looks for the driver beside the command.
    mkdir -p "$stage/$name/bin" "$stage/$name/share/doc/lanewise"
    cp "${programs[@]/#/$built/}" "$stage/$name/bin"
    cp -R README.md CHANGELOG.md LICENSE-* docs examples gradle-plugin "$stage/$name/share/doc/lanewise"
    for place in bash:bash-completion/completions/lanewise zsh:zsh/site-functions/_lanewise \
        fish:fish/vendor_completions.d/lanewise.fish powershell:powershell/lanewise.ps1; do
        file=$stage/$name/share/${place#*:}
        mkdir -p "$(dirname "$file")"
        "${lanewise[@]}" completions "${place%%:*}" >"$file"
    done

    if [[ $host == *windows* ]]; then
        archive=$target/$name.zip
        (cd "$stage" && "$python" -m zipfile -c "$archive" "$name")
    else
        archive=$target/$name.tar.gz
        "$(command -v gtar || command -v tar)" -C "$stage" --owner=0 --group=0 --sort=name -czf "$archive" "$name"
    fi
    LANEWISE_BUILT_FOR=$built_for "$python" -m pip wheel --quiet --no-deps --wheel-dir "$target" .
    echo "$archive"
done
