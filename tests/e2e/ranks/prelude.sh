# shellcheck shell=sh
# What ranks written in shell can use; steps.py has the same for Python.
RANK=$PMI_RANK

# Tell the test that this process runs, under a role.
record() {
    read -r stat </proc/$$/stat
    echo "$stat" >"$1.$RANK.pid"
}

# Wait for Job.release(), or until the test has removed its directory.
gate() {
    until [ -e "${1:-go}" ] || [ ! -e rank.sh ]; do
        sleep 0.05
    done
}

# Do nothing, for longer than any test lasts.
idle() {
    exec sleep 400
}
