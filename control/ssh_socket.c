#include "control/ssh_socket.h"

#include "base/memory.h"
#include "base/table.h"
#include "base/text.h"
#include "process/procfs.h"

#include <glob.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* The columns of /proc/net/tcp that we read. */
enum column {
    COLUMN_OWN_END = 1,
    COLUMN_OTHER_END = 2,
    COLUMN_STATE = 3,
    COLUMN_RETRANSMITS = 6,
    COLUMN_PROBES = 8,
    COLUMN_INODE = 9,
    COLUMN_COUNT,
};

/* A connection that has one of the inodes, or both ports. */
struct wanted {
    struct table inodes;
    uint32_t own_port;
    uint32_t other_port;
};

/* Cuts LINE up at its blanks. False if it has too few words. */
static bool split(char *line, char **words, size_t count)
{
    char *rest = NULL;
    for (size_t i = 0; i < count; i++) {
        words[i] = strtok_r(i == 0 ? line : NULL, " \n", &rest);
        if (!words[i])
            return false;
    }
    return true;
}

/* Of a column such as "0100007F:0016", the number after the colon. */
static unsigned long hex_in(const char *word)
{
    const char *colon = strchr(word, ':');
    return strtoul(colon ? colon + 1 : word, NULL, 16);
}

static bool is_wanted(const struct wanted *wanted, char *const *row)
{
    ino_t inode = strtoull(row[COLUMN_INODE], NULL, 10);
    bool has_ports = hex_in(row[COLUMN_OWN_END]) == wanted->own_port &&
                     hex_in(row[COLUMN_OTHER_END]) == wanted->other_port;
    return hex_in(row[COLUMN_STATE]) == TCP_ESTABLISHED &&
           (has_ports || table_get(&wanted->inodes, KEY_OF(inode)));
}

/* Heartbeats keep the connection in use, so behind a cut it is retransmitting or probing. */
static bool all_answer(const struct wanted *wanted)
{
    static const char *const paths[] = {"/proc/net/tcp", "/proc/net/tcp6"};
    bool found = false;
    bool waiting = false;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct buffer file = procfs_read("%s", paths[i]);
        char *row[COLUMN_COUNT];
        for (char *rest = file.data, *line; (line = strsep(&rest, "\n"));) {
            if (split(line, row, COLUMN_COUNT) && is_wanted(wanted, row)) {
                found = true;
                waiting |= hex_in(row[COLUMN_RETRANSMITS]) > 0 || hex_in(row[COLUMN_PROBES]) > 0;
            }
        }
        buffer_free(&file);
    }
    return found && !waiting;
}

bool ssh_socket_of_client_answers(pid_t client)
{
    struct wanted wanted = {0};
    char *pattern = text_format("/proc/%d/fd/*", (int)client);
    glob_t paths = {0};
    glob(pattern, GLOB_NOSORT, NULL, &paths);
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        struct stat file;
        if (stat(paths.gl_pathv[i], &file) == 0 && S_ISSOCK(file.st_mode))
            table_put(&wanted.inodes, KEY_OF(file.st_ino), &wanted);
    }
    globfree(&paths);
    free(pattern);
    bool answers = all_answer(&wanted);
    table_free(&wanted.inodes, NULL);
    return answers;
}

/* The variable has the client's address and port, and then ours. */
bool ssh_socket_of_login_answers(void)
{
    const char *connection = getenv("SSH_CONNECTION");
    char *copy = text_copy(connection ? connection : "");
    char *words[4];
    struct wanted wanted = {0};
    bool is_known = split(copy, words, COUNT_OF(words)) &&
                    text_to_number(words[1], UINT16_MAX, &wanted.other_port) &&
                    text_to_number(words[3], UINT16_MAX, &wanted.own_port);
    free(copy);
    return is_known && all_answer(&wanted);
}
