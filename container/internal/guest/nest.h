#define NEST_VARIABLE "BERTH_GUEST_NEST"
#define NEST_MAP "1000 0 1"

extern int nest_error;
