#include "mpi/transport/tcp/congestion_control.h"

#include "base/socket.h"
#include "base/text.h"
#include "mpi/util/cvars.h"

#include <linux/tcp.h>
#include <sys/param.h>

#define SUBSTITUTE "reno"

enum {
    NAME_SIZE = 16,
    BYTES_BETWEEN_REVIEWS = 1 << 20,
    FAR_MICROSECONDS = 1000,
    /* A path counts as lossy beyond this many segments sent again, plus one in LOSS_SHARE. */
    LOSS_ALLOWANCE = 16,
    LOSS_SHARE = 1000,
};

struct algorithm {
    char name[NAME_SIZE + 1];
};

static struct algorithm system_choice;
static const char *own_choice;
static bool has_substitute;

static struct algorithm algorithm_of(int fd)
{
    struct algorithm algorithm = {0};
    getsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, algorithm.name, &(socklen_t){NAME_SIZE});
    return algorithm;
}

int congestion_control_choose(int listener, struct error *err)
{
    const char *wanted = cvars.tcp_congestion_control;
    if (*wanted) {
        if (socket_set_congestion_control(listener, wanted) < 0) {
            error_from_errno(err, "cannot use the congestion control '%s'", wanted);
            return error_advise(err, "see the sysctl net.ipv4.tcp_allowed_congestion_control");
        }
        own_choice = text_copy(wanted);
        return 0;
    }
    system_choice = algorithm_of(listener);
    has_substitute = text_after(system_choice.name, "bbr") &&
                     socket_set_congestion_control(listener, SUBSTITUTE) == 0;
    own_choice = has_substitute ? SUBSTITUTE : NULL;
    return 0;
}

const char *congestion_control_for_dial(void)
{
    return own_choice;
}

static bool is_far_or_lossy(int fd)
{
    struct tcp_info info = {0};
    getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    /* The kernel's own count of segments may wrap around within hours. */
    uint64_t segments = info.tcpi_bytes_acked / MAX(info.tcpi_snd_mss, 1);
    return info.tcpi_min_rtt >= FAR_MICROSECONDS ||
           info.tcpi_total_retrans > LOSS_ALLOWANCE + segments / LOSS_SHARE;
}

void congestion_control_note_write(int fd, size_t size, size_t *unreviewed)
{
    *unreviewed += size;
    if (!has_substitute || *unreviewed < BYTES_BETWEEN_REVIEWS)
        return;
    *unreviewed = 0;
    /* A route may have given the connection an algorithm of its own. */
    if (is_far_or_lossy(fd) && text_equal(algorithm_of(fd).name, SUBSTITUTE))
        socket_set_congestion_control(fd, system_choice.name);
}
