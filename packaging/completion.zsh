#compdef @NAME@
# The options come from --help, so they are always the tool's own.

local -a values
case $words[CURRENT-1] in
--stacks | --call-graph) values=(dwarf fp none) ;;
--backend) values=(auto perf lperf) ;;
--cpufreq) values=(auto bpf sysfs probe off) ;;
--hist) values=(cpufreq offcpu runqlat) ;;
--by) values=(thread process comm cpu cgroup function all) ;;
--show) values=(cpu off wall) ;;
--format) values=(text csv xml json html pprof speedscope) ;;
-p | --pid) _pids; return ;;
--) _command_names -e; return ;;
esac
if [[ $PREFIX == -* ]]; then
	values=($($words[1] --help | grep -E '^(  |      )-' | sed 's/^ *//; s/  .*//' | grep -oE -- '--[a-z_-]+'))
fi
if (($#values)); then
	compadd -a values
else
	_files
fi
