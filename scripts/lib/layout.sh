# Sourced by install and release: which files make up an installed hookjet, and where they go.
# shellcheck shell=bash disable=SC2154

# Builds the executable $2 with the runtime $1, and proves that it is hookjet.
build_checked() {
  local runtime=$1 out=$2 hint="To build with Bun instead, add --runtime bun."
  [[ $runtime == deno ]] || hint=
  "$root/scripts/build" "$runtime" "$out" || die "The build failed, so nothing was written. $hint"
  # With a DENORT_BIN that is not denort, deno compile succeeds and makes some other program.
  [[ $("$out" --version) == "hookjet "* ]] || die "What was built is not hookjet. Check DENORT_BIN. $hint"
}

# Puts the executable $1 and the files that go with it in the folder $2, to be run from the prefix $3.
lay_out() (
  local executable=$1 folder=$2 prefix=$3 replacement
  umask 022
  mkdir -p "$folder"/{bin,lib/{systemd/system,sysusers.d,tmpfiles.d},share/{hookjet,doc/hookjet}}
  install -m 755 "$executable" "$folder/bin/hookjet"

  replacement=$(printf '%s' "$prefix" | sed 's/[&|\\]/\\&/g')
  sed "s|/usr/|$replacement/|" "$root/packaging/hookjet.service" >"$folder/lib/systemd/system/hookjet.service"
  sed "s|/usr/|$replacement/|" "$root/packaging/tmpfiles.conf" >"$folder/lib/tmpfiles.d/hookjet.conf"
  install -m 644 "$root/packaging/sysusers.conf" "$folder/lib/sysusers.d/hookjet.conf"

  cp -R "$root/flows" "$root/packaging/hookjet.env" "$root"/packaging/*.yml "$folder/share/hookjet"
  cp -R "$root"/docs/* "$root/LICENSE" "$folder/share/doc/hookjet"
  chmod -R a+rX "$folder"/share/{hookjet,doc/hookjet}
)
