#include <stdint.h>

#define LAUNCH_NAME "berth-launch"
#define LAUNCH_LOGIN "login"
#define LAUNCH_COMMAND "command"

enum { STEP_READY = 1, STEP_ROOT, STEP_SUBROOT, STEP_DIR, STEP_GATE };

struct report {
	uint32_t step;
	uint32_t error;
};

int launch_restarts(void);
