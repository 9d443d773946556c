#include "mpiexec/profile/page.h"

#include "base/text.h"
#include "mpiexec/profile/units.h"

#include <string.h>
#include <sys/param.h>

/* Charts are drawn in these units, and scale with the page. */
enum {
    MARGIN = 64, /* for the labels of an axis */
    BARS_WIDTH = 860,
    BARS_HEIGHT = 220,
    MATRIX_WIDTH = 512,
    TICKS_MAX = 12,
    SHADES = 8, /* each for half the bytes of the one before */
};

static const char head[] =
    "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
    "<meta name=viewport content='width=device-width'>\n"
    "<meta http-equiv=Content-Security-Policy"
    " content=\"default-src 'none'; style-src 'unsafe-inline'\">\n<style>\n"
    ":root { color-scheme: light dark; --page: #fff; --text: #1c2330; --faint: #5c6675;"
    " --rule: #d9dde4; --mpi: #2563c9; --outside: #eda93b }\n"
    "@media (prefers-color-scheme: dark) { :root { --page: #14181f; --text: #e4e8ef;"
    " --faint: #9aa4b3; --rule: #343c49; --mpi: #6ba4ff; --outside: #b97d1c } }\n"
    "body { background: var(--page); color: var(--text); font: 15px/1.45 system-ui, sans-serif;"
    " max-width: 960px; margin: 2em auto; padding: 0 1em }\n"
    "h1 { font-size: 1.4em; overflow-wrap: anywhere } h2 { font-size: 1.1em; margin: 2em 0 .3em }\n"
    "p { color: var(--faint); margin: .3em 0 .8em } pre { white-space: pre-wrap }\n"
    "table { border-collapse: collapse; font-variant-numeric: tabular-nums }\n"
    "th, td { text-align: right; padding: .15em .7em; border-bottom: 1px solid var(--rule) }\n"
    "th:first-child, td:first-child { text-align: left; padding-left: 0 }\n"
    ".row { display: flex; flex-wrap: wrap; gap: 1em 2.5em; align-items: start }\n"
    "svg { max-width: 100%; height: auto } rect { shape-rendering: crispEdges }\n"
    "text { fill: var(--faint); font-size: 12px } .rule { stroke: var(--rule); fill: none }\n"
    ".mpi { fill: var(--mpi); background: var(--mpi) }\n"
    ".outside { fill: var(--outside); background: var(--outside) }\n"
    "i { display: inline-block; height: .8em; width: .8em; margin-right: .3em }\n"
    "</style>\n";

static void write_escaped(const char *text, struct buffer *out)
{
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            buffer_printf(out, "&#%d;", *text);
        else
            buffer_append_char(out, *text);
    }
}

/* The first job's ranks, in bins. */
struct rank_axis {
    uint32_t size;
    uint32_t per_bin;
    uint32_t bins;
    double rank_width;
};

static struct rank_axis make_axis(uint32_t size, uint32_t bins_max, double width)
{
    uint32_t per_bin = ranks_per_bin(size, bins_max);
    return (struct rank_axis){size, per_bin, (size + per_bin - 1) / per_bin, width / size};
}

static uint32_t ranks_in(const struct rank_axis *axis, uint32_t bin)
{
    uint32_t left = axis->size - bin * axis->per_bin;
    return MIN(left, axis->per_bin);
}

static double start_of(const struct rank_axis *axis, uint32_t bin)
{
    return axis->rank_width * bin * axis->per_bin;
}

static double width_of(const struct rank_axis *axis, uint32_t bin)
{
    return axis->rank_width * ranks_in(axis, bin);
}

static void write_bin_name(const struct rank_axis *axis, uint32_t bin, struct buffer *out)
{
    uint32_t first = bin * axis->per_bin;
    buffer_printf(out, "%u", first);
    if (ranks_in(axis, bin) > 1)
        buffer_printf(out, "-%u", first + ranks_in(axis, bin) - 1);
}

/* 1, 2 or 5 times a power of ten, of which at most COUNT fit in RANGE. */
static uint64_t tick_step(uint64_t range, uint64_t count)
{
    static const uint64_t factors[] = {1, 2, 5};
    uint64_t power = 1;
    for (size_t i = 0;; i = (i + 1) % 3) {
        if (range / (factors[i] * power) < count)
            return factors[i] * power;
        power *= i == 2 ? 10 : 1;
    }
}

/* Along the bottom of a chart of that HEIGHT, and for a square one also down its left side. */
static void write_rank_ticks(const struct rank_axis *axis, int height, bool is_square,
                             struct buffer *out)
{
    uint64_t step = tick_step(axis->size, TICKS_MAX);
    for (uint32_t rank = 0; rank < axis->size; rank += step) {
        double middle = (rank + 0.5) * axis->rank_width;
        buffer_printf(out, "<text x=%.1f y=%d text-anchor=middle>%u</text>", middle, height + 16,
                      rank);
        if (is_square)
            buffer_printf(out, "<text x=-8 y=%.1f text-anchor=end>%u</text>", middle + 4, rank);
    }
}

static void open_chart(const char *name, int width, int height, struct buffer *out)
{
    int outer_width = width + MARGIN + 24;
    buffer_printf(out, "<svg role=img aria-label='%s' width=%d viewBox='%d -10 %d %d'>\n", name,
                  outer_width, -MARGIN, outer_width, height + 50);
}

static void close_chart(const char *bottom_label, int width, int height, struct buffer *out)
{
    buffer_printf(out, "<text x=%d y=%d text-anchor=middle>%s</text></svg>\n", width / 2,
                  height + 34, bottom_label);
}

/* ---- time by rank ---- */

/* A bin shows its rank with the longest time outside MPI, since a mean would hide that rank. */
static void write_bar(const struct profile *profile, const struct rank_axis *axis, uint32_t index,
                      double scale, struct buffer *out)
{
    const struct profile_bin *bin = &profile->sums.bins[index];
    uint64_t outside = profile->longest_outside[index];
    uint64_t run = bin->run_time / bin->ranks;
    uint64_t inside = run > outside ? run - outside : 0;
    double gap = axis->bins <= 64 ? width_of(axis, index) / 10 : 0;
    double x = start_of(axis, index) + gap;
    double width = width_of(axis, index) - 2 * gap;
    buffer_printf(out, "<g><title>Rank ");
    write_bin_name(axis, index, out);
    buffer_printf(out, ": %s outside MPI, %s in MPI</title>", units_time(outside).text,
                  units_time(inside).text);
    buffer_printf(out, "<rect class=mpi x=%.2f y=%.1f width=%.2f height=%.1f />", x,
                  BARS_HEIGHT - scale * (double)(outside + inside), width, scale * (double)inside);
    buffer_printf(out, "<rect class=outside x=%.2f y=%.1f width=%.2f height=%.1f /></g>\n", x,
                  BARS_HEIGHT - scale * (double)outside, width, scale * (double)outside);
}

/* Among thousands, its own bar is thinner than a pixel. */
static void mark_straggler(const struct profile *profile, const struct rank_axis *axis,
                           double scale, struct buffer *out)
{
    const struct profile_extreme *longest = &profile->extremes[LONGEST_OUTSIDE];
    if (!profile_has_straggler(profile) || longest->proc.job > 0)
        return;
    double middle = (longest->proc.rank + 0.5) * axis->rank_width;
    double height = scale * (double)longest->value;
    buffer_printf(out, "<rect class=outside x=%.1f y=%.1f width=3 height=%.1f />", middle - 1.5,
                  BARS_HEIGHT - height, height);
    buffer_printf(out, "<text x=%.1f y=0 text-anchor=middle>rank %u</text>", middle,
                  longest->proc.rank);
}

static void write_times(const struct profile *profile, uint32_t size, struct buffer *out)
{
    struct rank_axis axis = make_axis(size, RANK_BINS, BARS_WIDTH);
    uint64_t top = 1;
    for (uint32_t i = 0; i < axis.bins; i++) {
        const struct profile_bin *bin = &profile->sums.bins[i];
        uint64_t run = bin->ranks ? bin->run_time / bin->ranks : 0;
        top = MAX(top, run);
        top = MAX(top, profile->longest_outside[i]);
    }
    double scale = (BARS_HEIGHT - 6) / (double)top;
    buffer_printf(out, "<h2>Time by rank</h2>\n<p><i class=outside></i>Outside MPI &nbsp; "
                       "<i class=mpi></i>In MPI");
    if (axis.per_bin > 1)
        buffer_printf(out,
                      " &nbsp; Each bar stands for %u ranks, and shows the longest time "
                      "outside MPI among them.",
                      axis.per_bin);
    buffer_printf(out, "</p>\n");
    open_chart("Time by rank", BARS_WIDTH, BARS_HEIGHT, out);
    uint64_t step = tick_step(top, 6);
    for (uint64_t tick = 0; tick <= top / step; tick++) {
        double y = BARS_HEIGHT - scale * (double)(tick * step);
        buffer_printf(out, "<path class=rule d='M-4 %.1fH%d' />", y, BARS_WIDTH);
        buffer_printf(out, "<text x=-8 y=%.1f text-anchor=end>%s</text>", y + 4,
                      tick ? units_time(tick * step).text : "0");
    }
    for (uint32_t i = 0; i < axis.bins; i++) {
        if (profile->sums.bins[i].ranks > 0)
            write_bar(profile, &axis, i, scale, out);
    }
    mark_straggler(profile, &axis, scale, out);
    write_rank_ticks(&axis, BARS_HEIGHT, false, out);
    close_chart("rank", BARS_WIDTH, BARS_HEIGHT, out);
}

/* ---- who sends to whom ---- */

static double opacity_of(int shade)
{
    return 1 - 0.86 * shade / (SHADES - 1);
}

static void write_cell(const struct rank_axis *axis, uint32_t from, uint32_t to, uint64_t bytes,
                       uint64_t most, struct buffer *out)
{
    int shade = 0;
    while (shade < SHADES - 1 && bytes <= most >> (shade + 1))
        shade++;
    buffer_printf(out, "<rect class=mpi opacity=%.2f x=%.1f y=%.1f width=%.1f height=%.1f><title>",
                  opacity_of(shade), start_of(axis, to), start_of(axis, from), width_of(axis, to),
                  width_of(axis, from));
    write_bin_name(axis, from, out);
    buffer_printf(out, " to ");
    write_bin_name(axis, to, out);
    buffer_printf(out, ": %s</title></rect>\n", units_bytes(bytes).text);
}

static void write_matrix(const struct profile *profile, uint32_t size, struct buffer *out)
{
    struct rank_axis axis = make_axis(size, MATRIX_SIDE, MATRIX_WIDTH);
    uint64_t most = 0;
    for (uint32_t i = 0; i < axis.bins * axis.bins; i++) {
        uint64_t bytes = profile->sums.matrix[i / axis.bins][i % axis.bins];
        most = MAX(most, bytes);
    }
    buffer_printf(out, "<p>Bytes of point-to-point and one-sided calls.");
    if (axis.per_bin > 1)
        buffer_printf(out, " Each cell adds up %u senders and as many receivers.", axis.per_bin);
    buffer_printf(out, "<br>Up to");
    for (int shade = 0; shade < SHADES && most >> shade; shade++)
        buffer_printf(out, " &nbsp; <i class=mpi style='opacity: %.2f'></i>%s", opacity_of(shade),
                      units_bytes(most >> shade).text);
    buffer_printf(out, "%s</p>\n<div class=row>", most ? "" : " 0 B");
    open_chart("Bytes from rank to rank", MATRIX_WIDTH, MATRIX_WIDTH, out);
    for (uint32_t from = 0; from < axis.bins; from++) {
        for (uint32_t to = 0; to < axis.bins; to++) {
            if (profile->sums.matrix[from][to] > 0)
                write_cell(&axis, from, to, profile->sums.matrix[from][to], most, out);
        }
    }
    buffer_printf(out, "<rect class=rule width=%d height=%d />", MATRIX_WIDTH, MATRIX_WIDTH);
    buffer_printf(out, "<text transform='rotate(-90)' x=%d y=%d text-anchor=middle>sender</text>",
                  -MATRIX_WIDTH / 2, 12 - MARGIN);
    write_rank_ticks(&axis, MATRIX_WIDTH, true, out);
    close_chart("receiver", MATRIX_WIDTH, MATRIX_WIDTH, out);
}

static void write_traffic(const struct profile *profile, uint32_t size, struct buffer *out)
{
    buffer_printf(out, "<h2>Communication matrix</h2>\n");
    if (profile->pair_count == 0) {
        buffer_printf(out, "<p>No rank made a point-to-point or one-sided call in its job.</p>\n");
        return;
    }
    write_matrix(profile, size, out);
    buffer_printf(out, "<table><tr><th>Busiest pairs<th>Messages<th>Bytes\n");
    for (size_t i = 0; i < profile->pair_count; i++) {
        const struct profile_pair *pair = &profile->pairs[i];
        buffer_printf(out, "<tr><td>");
        summary_name_pair(pair, out);
        buffer_printf(out, "<td>%s<td>%s\n", units_count(pair->messages).text,
                      units_bytes(pair->bytes).text);
    }
    buffer_printf(out, "</table></div>\n");
}

/* ---- tables ---- */

static void write_bar_cell(uint64_t value, uint64_t most, struct buffer *out)
{
    buffer_printf(out, "<td style='text-align: left'><i class=mpi style='width: %.2fem'></i>\n",
                  most ? 10 * (double)value / (double)most : 0);
}

static void write_sizes(const char *heading, const uint64_t *sizes, struct buffer *out)
{
    int first = SIZE_CLASSES;
    int last = 0;
    uint64_t most = 0;
    for (int i = 0; i < SIZE_CLASSES; i++) {
        if (sizes[i] == 0)
            continue;
        first = MIN(first, i);
        last = i;
        most = MAX(most, sizes[i]);
    }
    if (most == 0)
        return;
    buffer_printf(out, "<table><tr><th>From<th>%s<th>\n", heading);
    for (int i = first; i <= last; i++) {
        buffer_printf(out, "<tr><td>%s<td>%s", units_bytes(profile_size_class_start(i)).text,
                      units_count(sizes[i]).text);
        write_bar_cell(sizes[i], most, out);
    }
    buffer_printf(out, "</table>\n");
}

static void write_calls(const struct profile *profile, struct buffer *out)
{
    buffer_printf(out, "<h2>Calls</h2>\n<p>Sums over all ranks. Bytes are counted where they are "
                       "sent.</p>\n<table><tr><th>Function<th>Calls<th>Bytes<th>Time<th>\n");
    for (size_t i = 0; i < profile->call_count; i++) {
        const struct profile_call *call = &profile->calls[i];
        buffer_printf(out, "<tr><td>");
        write_escaped(call->name, out);
        buffer_printf(out, "<td>%s<td>%s<td>%s", units_count(call->count).text,
                      call->bytes ? units_bytes(call->bytes).text : "",
                      units_time(call->time).text);
        write_bar_cell(call->time, profile->calls[0].time, out);
    }
    buffer_printf(out, "</table>\n");
}

void page_write(const struct profile_view *view, const char *command, struct buffer *out)
{
    buffer_printf(out, "%s<title>Profile of ", head);
    write_escaped(command, out);
    buffer_printf(out, "</title>\n<h1>");
    write_escaped(command, out);
    buffer_printf(out, "</h1>\n<pre>");
    struct buffer findings = {0};
    summary_write_findings(view, &findings);
    write_escaped(buffer_text(&findings), out);
    buffer_free(&findings);
    buffer_printf(out, "</pre>\n");

    const struct profile *profile = view->profile;
    if (profile->sums.counted_ranks == 0)
        return;
    uint32_t size = job_table_map(view->job_table, 0)->size;
    if (view->job_table->count > 1)
        buffer_printf(out, "<p>The two charts leave out spawned jobs.</p>\n");
    write_times(profile, size, out);
    write_traffic(profile, size, out);
    buffer_printf(out, "<h2>Message sizes</h2>\n<div class=row>");
    write_sizes("Messages", profile->sums.sizes[TRAFFIC_MESSAGE], out);
    write_sizes("Collectives", profile->sums.sizes[TRAFFIC_COLLECTIVE], out);
    buffer_printf(out, "</div>\n");
    write_calls(profile, out);
}
