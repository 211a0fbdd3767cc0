#!/usr/bin/env bash
# Waits until its stdin closes, which happens however the process that owns the scratch folder ends.
# Then it ends the process groups listed in that folder's pids/, and removes the folder.
scratch=$1
shopt -s nullglob
cat >/dev/null

for file in "$scratch"/pids/*; do
  kill -s "$(<"$file")" -- "-${file##*/}"
  kill -s CONT -- "-${file##*/}"
done
for file in "$scratch"/pids/*; do
  for _ in {1..100}; do
    [[ $(ps -o stat= -p "${file##*/}") == [^Z]* ]] || break
    sleep 0.1
  done
done
rm -rf "$scratch"
