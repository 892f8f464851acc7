"""The bot to compare with: parse, one model call, reply, then 200. It stores and cleans nothing."""

import os
from contextlib import asynccontextmanager

import httpx
import uvicorn
from fastapi import FastAPI, Request
from linebot.v3 import WebhookParser
from linebot.v3.messaging import (
    AsyncApiClient,
    AsyncMessagingApi,
    Configuration,
    ReplyMessageRequest,
    TextMessage,
)


@asynccontextmanager
async def lifespan(app):
    line = Configuration(host=os.environ["LINE_API_BASE_URL"], access_token="token")
    async with AsyncApiClient(line) as client, httpx.AsyncClient(base_url=os.environ["LLM_BASE_URL"]) as http:
        app.state.line, app.state.http = AsyncMessagingApi(client), http
        yield


app = FastAPI(lifespan=lifespan)
parser = WebhookParser(os.environ["LINE_CHANNEL_SECRET"])


@app.post("/callback")
async def callback(request: Request):
    for event in parser.parse((await request.body()).decode(), request.headers["x-line-signature"]):
        question = {"model": "model", "messages": [{"role": "user", "content": event.message.text}]}
        response = await app.state.http.post("/chat/completions", json=question)
        answer = TextMessage(text=response.json()["choices"][0]["message"]["content"])
        await app.state.line.reply_message(
            ReplyMessageRequest(reply_token=event.reply_token, messages=[answer])
        )
    return "OK"


if __name__ == "__main__":
    uvicorn.run(app, port=int(os.environ["PORT"]), log_level="warning")
