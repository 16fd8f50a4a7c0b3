# shellcheck shell=bash
# For tests that search for what others should not see.

# A name that no file of the machine or the project holds.
# shellcheck disable=SC2034
SECRET=secret$SRANDOM

# files_showing TEXT PATH...: those that this user can read, and that have the text in their name
# or contents.
files_showing() {
    { find "${@:2}" -type f -readable -print0 2>/dev/null || true; } |
        while read -rd '' file; do
            if [[ $file == *"$1"* ]] || grep -qsaF -- "$1" "$file"; then echo "$file"; fi
        done
}
