/* Asks the kernel for the name at one address. Reading all of /proc/kallsyms takes 50 ms or more.
 */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

/* The kernel lends its formatter only to programs under a GPL-compatible licence. */
char LICENSE[] SEC("license") = "Dual BSD/GPL";

__u64 address;

/* `name+0xOFFSET/0xSIZE [module]`, or just a number. */
char answer[640];

SEC("raw_tp")
int name_address(void *context)
{
	static const char format[] = "%pS";
	__u64 argument = address;

	return bpf_snprintf(answer, sizeof(answer), format, &argument, sizeof(argument)) < 0;
}
