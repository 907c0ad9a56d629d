"""Routes for what was spent, by day, object and model."""

from fastapi import APIRouter

router = APIRouter(tags=["spend"])
