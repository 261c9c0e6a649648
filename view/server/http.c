#include "view/server/http.h"

#include <inttypes.h>
#include <microhttpd.h>
#include <string.h>

#include "common/util/error.h"
#include "common/util/mapping.h"
#include "view/page/page.h"
#include "view/query/query.h"
#include "view/server/catalogue.h"
#include "view/server/upload.h"

#if MHD_VERSION >= 0x00097002
typedef enum MHD_Result mhd_result;
#else
typedef int mhd_result;
#endif

enum { MAX_CONNECTIONS = 64, IDLE_TIMEOUT_SECONDS = 120, MAX_ANSWER_ATTEMPTS = 3 };

/* What follows "/SECRET/" in the path, or NULL. The comparison takes constant time. */
static const char *after_secret(const char *path, const char *secret)
{
    if (strlen(path) < SECRET_LENGTH + 2 || path[0] != '/' || path[SECRET_LENGTH + 1] != '/')
        return NULL;
    volatile int difference = 0;
    for (size_t i = 0; i < SECRET_LENGTH; i++)
        difference |= path[i + 1] ^ secret[i];
    return difference ? NULL : path + SECRET_LENGTH + 2;
}

/* `own_headers` are names and values by turns, ending with NULL. */
static mhd_result respond(struct MHD_Connection *connection, unsigned status, const void *body,
                          size_t size, const char *const *own_headers)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(size, (void *)body, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    for (; *own_headers; own_headers += 2)
        MHD_add_response_header(response, own_headers[0], own_headers[1]);
    MHD_add_response_header(response, "Cache-Control", "no-store");
    MHD_add_response_header(response, "Referrer-Policy", "no-referrer");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "X-Frame-Options", "DENY");
    mhd_result queued = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return queued;
}

static mhd_result respond_text(struct MHD_Connection *connection, unsigned status, const char *text)
{
    return respond(connection, status, text, strlen(text),
                   (const char *[]){"Content-Type", "text/plain; charset=utf-8", NULL});
}

struct http_arguments {
    struct query query;
    const char *result;
    struct error error;
};

static mhd_result take_argument(void *data, enum MHD_ValueKind kind, const char *name,
                                const char *value)
{
    (void)kind;
    struct http_arguments *arguments = data;
    if (strcmp(name, "result") == 0) {
        arguments->result = value;
        return MHD_YES;
    }
    return query_set(&arguments->query, name, value ? value : "", &arguments->error) ? MHD_YES
                                                                                     : MHD_NO;
}

/* Sets `*is_stale` if it failed because a file changed meanwhile. */
static GBytes *packed_answer(struct result_cache *cache, const struct http_arguments *arguments,
                             uint64_t *version, bool *is_stale, struct error *error)
{
    if (result_cache_directory(cache) && !arguments->result) {
        mapping_begin();
        g_autoptr(Answer) catalogue = catalogue_answer(result_cache_directory(cache));
        *is_stale = !mapping_check(error);
        return *is_stale ? NULL : page_answer(catalogue);
    }
    bool page_is_loading = g_strcmp0(arguments->query.view, "about") == 0;
    g_autoptr(ResultRef) ref = result_cache_get(cache, arguments->result, page_is_loading, error);
    g_autoptr(Answer) answer = ref ? query_answer(ref->profile, &arguments->query, error) : NULL;
    *is_stale = ref ? !result_ref_check(ref, error) : !mapping_check(NULL);
    *version = ref ? ref->version : 0;
    return answer && !*is_stale ? page_answer(answer) : NULL;
}

static mhd_result serve_answer(const struct server *server, struct MHD_Connection *connection)
{
    struct http_arguments arguments = {.query.output_mode = OUTPUT_VIEWER};
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, take_argument, &arguments);
    struct error *error = &arguments.error;
    g_autoptr(GBytes) body = NULL;
    uint64_t version = 0;
    bool should_try = !error->code;
    for (int attempt = 0; should_try && attempt < MAX_ANSWER_ATTEMPTS; attempt++)
        body = packed_answer(server->cache, &arguments, &version, &should_try, error);
    if (!body)
        return respond_text(connection, MHD_HTTP_BAD_REQUEST, error->message);
    g_autofree char *version_text = g_strdup_printf("%016" PRIx64, version);
    return respond(connection, MHD_HTTP_OK, g_bytes_get_data(body, NULL), g_bytes_get_size(body),
                   (const char *[]){"Content-Type", "application/json", "Content-Encoding",
                                    "deflate", "Result-Version", version_text, NULL});
}

static mhd_result serve_page(const struct server *server, struct MHD_Connection *connection)
{
    g_autoptr(GString) page =
        page_new(result_cache_directory(server->cache) ? "catalogue" : "result");
    return respond(connection, MHD_HTTP_OK, page->str, page->len,
                   (const char *[]){"Content-Type", "text/html; charset=utf-8", NULL});
}

/* `size` is a number of bytes, or NULL. */
static struct upload *start_upload(const char *directory, struct MHD_Connection *connection,
                                   const char *size, struct error *error)
{
    const char *name = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "name");
    guint64 bytes;
    if (size && g_ascii_string_to_unsigned(size, 10, 0, UINT64_MAX, &bytes, NULL))
        return upload_start(directory, name, bytes, error);
    error_set(error, EINVAL, "an upload must state its size");
    return NULL;
}

/* Checks an upload without making it. A browser does not show a refusal that arrives while it is
 * still sending, so the page asks first. */
static mhd_result try_upload(const char *directory, struct MHD_Connection *connection)
{
    const char *size = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "size");
    struct error error = {0};
    struct upload *upload = start_upload(directory, connection, size, &error);
    if (!upload)
        return respond_text(connection, MHD_HTTP_BAD_REQUEST, error.message);
    upload_free(upload);
    return respond_text(connection, MHD_HTTP_OK, "");
}

/* Called for the headers, for each piece of the body, and once more at its end. */
static mhd_result take_upload(const char *directory, struct MHD_Connection *connection,
                              const char *data, size_t *size, void **upload)
{
    struct error error = {0};
    if (!*upload) {
        const char *length =
            MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Length");
        *upload = start_upload(directory, connection, length, &error);
        return *upload ? MHD_YES : respond_text(connection, MHD_HTTP_BAD_REQUEST, error.message);
    }
    if (*size) {
        upload_add(*upload, data, *size);
        *size = 0;
        return MHD_YES;
    }
    return upload_finish(*upload, &error)
               ? respond_text(connection, MHD_HTTP_CREATED, "")
               : respond_text(connection, MHD_HTTP_BAD_REQUEST, error.message);
}

static char no_upload;

static mhd_result handle(void *data, struct MHD_Connection *connection, const char *path,
                         const char *method, const char *version, const char *body,
                         size_t *body_size, void **upload)
{
    (void)version;
    struct server *server = data;
    if (after_secret(path, server->ticket) &&
        g_atomic_int_compare_and_exchange(&server->ticket_used, 0, 1)) {
        g_autofree char *page = g_strconcat("/", server->token, "/", NULL);
        return respond(connection, MHD_HTTP_FOUND, "", 0, (const char *[]){"Location", page, NULL});
    }
    const char *name = after_secret(path, server->token);
    if (!name)
        return respond_text(connection, MHD_HTTP_FORBIDDEN,
                            "Open the whole address that `profile-hpc view` printed.\n");
    /* libmicrohttpd keeps a connection alive only if the response waits for its second call of
     * this function. */
    if (strcmp(method, "GET") == 0 && !*upload) {
        *upload = &no_upload;
        return MHD_YES;
    }
    const char *directory = result_cache_directory(server->cache);
    if (strcmp(method, "GET") == 0 && strcmp(name, "") == 0)
        return serve_page(server, connection);
    if (strcmp(method, "GET") == 0 && strcmp(name, "answer") == 0)
        return serve_answer(server, connection);
    if (strcmp(method, "GET") == 0 && strcmp(name, "upload") == 0 && directory)
        return try_upload(directory, connection);
    if (strcmp(method, "PUT") == 0 && strcmp(name, "upload") == 0 && directory)
        return take_upload(directory, connection, body, body_size, upload);
    return respond_text(connection, MHD_HTTP_NOT_FOUND, "There is no such page.\n");
}

static void end_request(void *data, struct MHD_Connection *connection, void **upload,
                        enum MHD_RequestTerminationCode why)
{
    (void)data, (void)connection, (void)why;
    if (*upload != &no_upload)
        g_clear_pointer(upload, upload_free);
}

bool server_start(struct server *server, int listen_fd, struct error *error)
{
    secret_generate(server->token);
    secret_generate(server->ticket);
    return MHD_start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD, 0, NULL,
                            NULL, handle, server, MHD_OPTION_LISTEN_SOCKET, listen_fd,
                            MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
                            MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_TIMEOUT_SECONDS,
                            MHD_OPTION_NOTIFY_COMPLETED, end_request, NULL, MHD_OPTION_END) ||
           error_set(error, EAGAIN, "cannot start the server's threads");
}
