"""Routes for the manifest as a form."""

from fastapi import APIRouter

router = APIRouter(tags=["settings"])
