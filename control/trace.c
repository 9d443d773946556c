#include "control/trace.h"

#include "base/text.h"

#include <string.h>
#include <time.h>

#define HIDDEN "<hidden>"

enum {
    BACKLOG_MAX = 8 << 20,
    TEXT_MAX = 2000,
};

const char *const trace_topic_names[] = {"pmi", "pmix", "control", "launch"};
uint32_t trace_topics;

static struct {
    const char *node;
    const struct trace_sink *sink;
    void *arg;
    bool is_dropping;
} state;

void trace_start(uint32_t topics, const char *node, const struct trace_sink *sink, void *arg)
{
    trace_topics = topics;
    state.node = node;
    state.sink = sink;
    state.arg = arg;
}

static struct message line_of(const char *text)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    struct duration time = {(uint32_t)now.tv_sec, (uint32_t)(now.tv_nsec / 1000)};
    return (struct message){.type = MESSAGE_TRACE, .trace = {time, text}};
}

/* Waiting for a slow reader would change the timing of the job that is being looked at. */
void trace_pass_on(const struct message *line)
{
    if (!trace_topics)
        return;
    bool was_dropping = state.is_dropping;
    state.is_dropping = state.sink->backlog(state.arg) > BACKLOG_MAX / (was_dropping ? 2 : 1);
    if (!state.is_dropping) {
        state.sink->write(state.arg, line);
    } else if (!was_dropping) {
        struct error text;
        error_set(&text, "%s - trace: lines are dropped here, since they are read too slowly",
                  state.node);
        struct message notice = line_of(text.text);
        state.sink->write(state.arg, &notice);
    }
}

static void add_rank(struct buffer *text, const struct proc *proc)
{
    if (!proc || proc->rank == RANK_ALL)
        buffer_printf(text, "-");
    else if (proc->job == 0)
        buffer_printf(text, "%u", proc->rank);
    else
        buffer_printf(text, "%u:%u", proc->job, proc->rank);
}

/* Keys and arguments are the user's, and may be of any length and hold any byte. */
static void make_one_line(struct buffer *text)
{
    if (text->len > TEXT_MAX) {
        buffer_resize(text, TEXT_MAX);
        buffer_printf(text, "...");
    }
    for (char *c = text->data; *c; c++) {
        if ((unsigned char)*c < ' ' || *c == '\x7f')
            *c = '?';
    }
}

void trace(enum trace_topic topic, const struct proc *proc, const char *format, ...)
{
    if (!trace_wants(topic))
        return;
    struct buffer text = {0};
    buffer_printf(&text, "%s ", state.node);
    add_rank(&text, proc);
    buffer_printf(&text, " %s: ", trace_topic_names[topic]);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    make_one_line(&text);
    struct message line = line_of(text.data);
    trace_pass_on(&line);
    buffer_free(&text);
}

/* How much of WORD may be shown. Whatever follows '=' may be the value of a variable, unless it is
 * that of an option, as in --export=ALL. A munge credential may stand inside a shell's command. */
static size_t public_length(const char *word, bool is_option)
{
    const char *rest = word + strcspn(word, "= ");
    if (is_option && *rest)
        rest++;
    const char *equals = strchr(rest, '=');
    const char *end = equals ? equals + 1 : strchr(rest, 0);
    const char *credential = strstr(word, "MUNGE:");
    return (size_t)((credential && credential < end ? credential : end) - word);
}

void trace_command(const struct proc *proc, char *const *argv)
{
    if (!trace_wants(TRACE_LAUNCH))
        return;
    struct buffer text = {0};
    for (char *const *word = argv; *word; word++) {
        const char *quote = !**word || strchr(*word, ' ') ? "'" : "";
        bool is_ssh_option = !proc && word > argv && text_equal(word[-1], "-o");
        int shown = (int)public_length(*word, is_ssh_option || **word == '-');
        buffer_printf(&text, " %s%.*s%s%s", quote, shown, *word, (*word)[shown] ? HIDDEN : "",
                      quote);
    }
    trace(TRACE_LAUNCH, proc, "run%s", buffer_text(&text));
    buffer_free(&text);
}

void trace_message(const char *direction, const char *child, const struct message *message)
{
    if (!trace_wants(TRACE_CONTROL) || message->type == MESSAGE_TRACE)
        return;
    struct buffer text = {0};
    message_describe(message, &text);
    trace(TRACE_CONTROL, message_has_proc(message->type) ? &message->proc : NULL, "%s %s: %s",
          direction, child, text.data);
    buffer_free(&text);
}
