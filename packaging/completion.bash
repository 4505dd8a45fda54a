# shellcheck shell=bash
# Completion for rec and rep. The options come from --help, so they are always the tool's own.

_recrep_values() {
	case $1 in
	--stacks | --call-graph) echo dwarf fp none ;;
	--backend) echo auto perf lperf ;;
	--cpufreq) echo auto bpf sysfs probe off ;;
	--hist) echo cpufreq offcpu runqlat ;;
	--by) echo thread process comm cpu cgroup function all ;;
	--show) echo cpu off wall ;;
	--format) echo text csv xml json html pprof speedscope ;;
	-p | --pid) ps -e -o pid= -o comm= ;;
	-t | --tid) ps -e -L -o tid= ;;
	esac
}

_recrep() {
	local words
	if [[ $2 == -* ]]; then
		words=$("$1" --help | grep -E '^(  |      )-' | sed 's/^ *//; s/  .*//' | grep -oE -- '--[a-z_-]+')
	else
		words=$(_recrep_values "$3")
	fi
	mapfile -t COMPREPLY < <(compgen -W "${words//[^[:alnum:][:space:]._-]/}" -- "$2")
	if [[ -z $words && $1 == *rec && -n $2 && ($3 == -- || $3 == "$1") ]]; then
		mapfile -t COMPREPLY < <(compgen -c -- "$2")
	fi
}

complete -o default -F _recrep @NAME@
