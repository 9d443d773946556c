#include "mpiexec/tasks/journal.h"

#include "base/text.h"
#include "bootstrap/hosts/textfile.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEADER "volley-tasks-journal "

enum {
    JOURNAL_VERSION = 1,
    /* Between the two fields that name the task, and its status. */
    FIELDS_FOR_PEOPLE = 4,
};

/* Some parallel file systems have no locks, and we then do without. */
int journal_open(struct journal *journal, const char *path, struct error *err)
{
    journal->path = text_copy(path);
    int fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (fd < 0)
        return error_from_errno(err, "cannot open the journal %s", path);
    journal->fd = fd;
    if (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return error_set(err, "another mpiexec is running these tasks, and has the journal %s",
                         path);
    return 0;
}

void journal_close(struct journal *journal)
{
    if (journal->fd)
        close(journal->fd);
    table_free(&journal->succeeded, NULL);
    free(journal->path);
}

static void parse_record(struct journal *journal, struct bytes line)
{
    struct bytes rest = line;
    struct bytes command = bytes_split(&rest, '\t');
    struct bytes repeat = bytes_split(&rest, '\t');
    for (int i = 0; i < FIELDS_FOR_PEOPLE; i++)
        bytes_split(&rest, '\t');
    if (bytes_equal(bytes_trim(rest), bytes_of("0")))
        table_put(&journal->succeeded, (struct bytes){line.data, command.len + 1 + repeat.len},
                  journal);
}

int journal_parse(struct journal *journal, struct bytes text, struct error *err)
{
    text = textfile_without_mark(text);
    if (text.len == 0)
        return 0;
    journal->ends_mid_line = text.data[text.len - 1] != '\n';
    struct bytes first = bytes_trim(bytes_split(&text, '\n'));
    uint32_t version;
    if (!bytes_start_with(first, HEADER) ||
        !bytes_to_number(bytes_after(first, sizeof HEADER - 1), UINT32_MAX, &version))
        return error_set(err, "it is not a journal of tasks");
    if (version != JOURNAL_VERSION)
        return error_set(err, "it is of version %u, and this Volley reads version %d", version,
                         JOURNAL_VERSION);
    journal->has_header = true;
    while (text.len > 0)
        parse_record(journal, bytes_split(&text, '\n'));
    return 0;
}

int journal_read(struct journal *journal, struct error *err)
{
    struct buffer text = {0};
    struct stat file;
    buffer_read_all(&text, journal->fd);
    int result = fstat(journal->fd, &file) < 0 || (size_t)file.st_size != text.len
                     ? error_set(err, "it cannot be read to its end")
                     : journal_parse(journal, buffer_bytes(&text), err);
    buffer_free(&text);
    return result < 0 ? error_prefix(err, "cannot resume from %s", journal->path) : 0;
}

bool journal_has_success(const struct journal *journal, const struct listed_task *task)
{
    char *key = text_format("%s\t%u", task->command, task->repeat);
    bool has_success = table_get(&journal->succeeded, bytes_of(key));
    free(key);
    return has_success;
}

static int cannot_write(const struct journal *journal, struct error *err)
{
    return error_from_errno(err, "cannot write the journal %s", journal->path);
}

/* Takes over LINE. A second write is only ever needed to learn why the first was short. */
static int append(struct journal *journal, char *line, struct error *err)
{
    struct bytes rest = bytes_of(line);
    for (ssize_t written; rest.len > 0 && (written = write(journal->fd, rest.data, rest.len)) > 0;)
        rest = bytes_after(rest, (size_t)written);
    journal->ends_mid_line = rest.len > 0;
    journal->needs_sync = true;
    int result = rest.len > 0 ? cannot_write(journal, err) : 0;
    free(line);
    return result;
}

int journal_begin(struct journal *journal, struct error *err)
{
    if (journal->has_header)
        return 0;
    if (ftruncate(journal->fd, 0) < 0)
        return cannot_write(journal, err);
    journal->has_header = true;
    return append(journal, text_format(HEADER "%d\n", JOURNAL_VERSION), err);
}

int journal_add(struct journal *journal, const struct journal_record *record, struct error *err)
{
    char began[sizeof "YYYY-MM-DDTHH:MM:SSZ"];
    struct tm parts;
    strftime(began, sizeof began, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&record->began, &parts));
    char *line =
        text_format("%s%s\t%u\t%s\t%s\t%s\t%.3f\t%d\n", journal->ends_mid_line ? "\n" : "",
                    record->task->command, record->task->repeat, record->log,
                    *record->hosts ? record->hosts : "-", began, record->seconds, record->status);
    return append(journal, line, err);
}

int journal_sync(struct journal *journal, struct error *err)
{
    bool is_needed = journal->needs_sync;
    journal->needs_sync = false;
    return is_needed && fdatasync(journal->fd) < 0 ? cannot_write(journal, err) : 0;
}
