"""A module for a child to serve: it evaluates each request, with `reply` in scope."""


def serve(requests, reply):
    for request in requests:
        reply(eval(request, {"reply": reply, "module": __import__}))
